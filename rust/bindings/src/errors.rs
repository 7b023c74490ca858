//! Turns the kernels' errors, interrupts and panics into Python's exceptions.

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use sigt_kernels::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};

pyo3::import_exception!(sigt_core.support.errors, DataError);

/// Runs Python's signal handlers; what one raises stays pending until `run` takes it.
pub fn signal_is_pending() -> bool {
    Python::try_attach(|py| py.check_signals().map_err(|error| error.restore(py)).is_err())
        .unwrap_or(false)
}

pub fn data_error(message: impl ToString) -> PyErr {
    DataError::new_err(message.to_string())
}

/// Runs a kernel without the GIL.
pub fn run<T: Send>(py: Python, kernel: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(kernel))) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Error::Interrupted)) => {
            Err(PyErr::take(py).unwrap_or_else(|| PyKeyboardInterrupt::new_err(())))
        }
        Ok(Err(error)) => Err(data_error(error)),
        Err(_) => Err(PyRuntimeError::new_err("a SIGT kernel failed; please report this fault")),
    }
}
