#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("interrupted")]
    Interrupted,
    #[error(
        "{wanted} clusters were asked for, but there are only {distinct} distinct values; lower K"
    )]
    TooFewValues { wanted: usize, distinct: usize },
    #[error("{0}")]
    Invalid(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error unless `condition` holds, so that bad arguments cannot cause a panic later.
    pub fn unless(condition: bool, message: &'static str) -> Result<()> {
        if condition { Ok(()) } else { Err(Self::Invalid(message)) }
    }
}
