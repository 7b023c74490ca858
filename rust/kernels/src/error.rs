#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("interrupted")]
    Interrupted,
    #[error(
        "{wanted} clusters were asked for, but there are only {found} distinct values; lower K"
    )]
    TooFewValues { wanted: usize, found: usize },
    #[error("{0}")]
    Invalid(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Refuses a caller's mistake, so that it cannot become a panic further in.
    pub fn unless(holds: bool, rule: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(Self::Invalid(rule)) }
    }
}
