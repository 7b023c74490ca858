//! Maps keys through a table.

use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Error, Result, vectorized};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{prelude::*, u8x64};
use fearless_simd_macros::simd;

/// `out[i] = table[keys[i]]`; a key past the table gives zero.
pub fn look_up<K, T>(keys: &[K], table: &[T], out: &mut [T]) -> Result<()>
where
    K: bytemuck::Pod + Sync + Into<u32>,
    T: bytemuck::Pod + Default + Send + Sync,
{
    Error::unless(keys.len() == out.len(), "each key needs one output")?;
    parallel::fill(out, PIXELS_PER_JOB, keys.len() / 2, |range, out| {
        let (keys, mut done) = (&keys[range], 0);
        if size_of::<K>() == 1 && size_of::<T>() == 1 {
            done =
                vectorized!(by_shuffles(cast_slice(keys), cast_slice(table), cast_slice_mut(out)));
        }
        for (out, &key) in out[done..].iter_mut().zip(&keys[done..]) {
            *out = table.get(key.into() as usize).copied().unwrap_or_default();
        }
    })?;
    Ok(())
}

/// Looks up all whole vectors of keys by byte shuffles, and returns how many keys that was. Returns
/// 0 unless the table fills four 512-bit vectors.
#[simd]
fn by_shuffles<S: Simd>(simd: S, keys: &[u8], table: &[u8], out: &mut [u8]) -> usize {
    let (Some(table), 64) = (table.first_chunk::<256>(), S::u8s::LEN) else { return 0 };
    let quarter = |at: usize| u8x64::from_slice(simd, &table[64 * at..][..64]);
    let (a, b, c, d) = (quarter(0), quarter(1), quarter(2), quarter(3));
    for (out, keys) in out.chunks_exact_mut(64).zip(keys.chunks_exact(64)) {
        let keys = u8x64::from_slice(simd, keys);
        let (low, high) =
            (a.concat_swizzle_dyn(b, keys & 127), c.concat_swizzle_dyn(d, keys & 127));
        keys.simd_lt(128).select(low, high).store_slice(out);
    }
    keys.len() / 64 * 64
}
