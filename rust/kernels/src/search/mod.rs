//! What a search for thresholds or centres needs: a fair count, and the true optimum.

mod classes;
mod evaluations;
mod levels;
mod optimum;

pub use classes::{ClassValues, Formula};
pub use evaluations::Ledger;
pub use levels::Levels;
pub use optimum::{best_edges, best_edges_if_monotone};
