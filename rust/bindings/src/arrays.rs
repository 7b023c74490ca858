//! Borrows NumPy arrays as slices, in whichever type they have.

use crate::errors::{data_error, run};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

pub type In<'py, T> = PyReadonlyArrayDyn<'py, T>;
pub type Out<'py, T> = numpy::PyReadwriteArrayDyn<'py, T>;
pub type Array<'py, T> = Bound<'py, PyArrayDyn<T>>;

pub fn slice<'a, T: Element>(array: &'a In<T>) -> PyResult<&'a [T]> {
    // `as_slice` alone would also take an array in Fortran order.
    let rows = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    rows.ok_or_else(|| data_error("a kernel needs aligned, C-contiguous arrays"))
}

pub fn optional<'a, T: Element>(array: &'a Option<In<T>>) -> PyResult<Option<&'a [T]>> {
    array.as_ref().map(slice).transpose()
}

pub fn slice_mut<'a, T: Element>(array: &'a mut Out<T>) -> PyResult<&'a mut [T]> {
    let is_c_order = array.is_c_contiguous();
    let rows = array.as_slice_mut().ok().filter(|_| is_c_order);
    rows.ok_or_else(|| data_error("a kernel needs aligned, C-contiguous arrays"))
}

pub fn shaped<'py, T: Element>(py: Python<'py>, values: Vec<T>, shape: &[usize]) -> Array<'py, T> {
    let array = numpy::ndarray::ArrayD::from_shape_vec(shape, values);
    PyArrayDyn::from_owned_array(py, array.expect("the kernel returned this shape"))
}

pub fn borrow<'py, T: Element>(array: &Bound<'py, PyAny>) -> Option<PyResult<In<'py, T>>> {
    Some(array.cast::<PyArrayDyn<T>>().ok()?.try_readonly().map_err(Into::into))
}

/// Evaluates `$body` with `$array` as a slice of the first listed type that it has.
/// `mut` borrows it for writing; `Type => wrap` passes the slice through `wrap`.
macro_rules! typed {
    ($array:expr, [$($type:ty $(=> $wrap:path)?),+], |$slice:ident| $body:expr) => {
        $(if let Some(borrowed) = $crate::arrays::borrow::<$type>($array) {
            let borrowed = borrowed?;
            let $slice = $($wrap)?($crate::arrays::slice(&borrowed)?);
            $body
        } else)+ { Err($crate::errors::data_error("a kernel got an array of the wrong type")) }
    };
    ($array:expr, [$($type:ty),+], |mut $slice:ident| $body:expr) => {
        $(if let Ok(mut borrowed) = $array.extract::<$crate::arrays::Out<$type>>() {
            let $slice = $crate::arrays::slice_mut(&mut borrowed)?;
            $body
        } else)+ { Err($crate::errors::data_error("a kernel got an array of the wrong type")) }
    };
}
pub(crate) use typed;

/// `source` is the transpose of an array of this `shape`.
#[pyfunction]
pub fn from_fortran(source: &Bound<PyAny>, shape: [usize; 3], out: &Bound<PyAny>) -> PyResult<()> {
    typed!(out, [u8, u16, u32], |mut out| {
        let borrowed = source.extract::<In<_>>()?;
        let values = slice(&borrowed)?;
        run(source.py(), || sigt_kernels::transpose::from_fortran(values, shape, out))
    })
}

/// zlib's CRC-32, with the processor's own instructions.
#[pyfunction]
pub fn checksum(py: Python, bytes: In<u8>, start: u32) -> PyResult<u32> {
    let (bytes, mut sum) = (slice(&bytes)?, crc32fast::Hasher::new_with_initial(start));
    py.detach(|| sum.update(bytes));
    Ok(sum.finalize())
}
