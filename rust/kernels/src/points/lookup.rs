use crate::parallel::{self, PIXELS_PER_JOB};
use crate::{Error, Result};

/// `out[i] = table[keys[i]]`; a key past the table gives zero.
pub fn look_up<K, T>(keys: &[K], table: &[T], out: &mut [T]) -> Result<()>
where
    K: Copy + Sync + Into<u32>,
    T: Copy + Default + Send + Sync,
{
    Error::unless(keys.len() == out.len(), "each key needs one output")?;
    parallel::fill(out, PIXELS_PER_JOB, keys.len() / 2, |range, out| {
        for (out, &key) in out.iter_mut().zip(&keys[range]) {
            *out = table.get(key.into() as usize).copied().unwrap_or_default();
        }
    })?;
    Ok(())
}
