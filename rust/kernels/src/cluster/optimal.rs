//! The globally optimal K-means partition of one band, by dynamic programming.

use crate::Result;
use crate::points::SortedBand;
use crate::search::best_edges_if_monotone;

/// The centres, in rising order, of the partition with the least sum of squared distances.
pub fn optimal_centers(band: &SortedBand, k: usize) -> Result<Vec<f64>> {
    let explained = |run| {
        let (weight, moment) = band.sums(run);
        moment * moment / weight
    };
    let mean = |pair: &[u32]| {
        let (weight, moment) = band.sums(pair[0] as usize..pair[1] as usize);
        band.origin + moment / weight
    };
    Ok(best_edges_if_monotone(band.values.len(), k, explained)?.windows(2).map(mean).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::{Points, Samples};

    #[test]
    fn finds_three_pairs() {
        let points = Points::new(Samples::U16(&[65535, 0, 30000, 1, 30001, 65534]), 1, None);
        let centers = optimal_centers(&SortedBand::new(points.unwrap()).unwrap(), 3).unwrap();
        assert_eq!(centers, [0.5, 30000.5, 65534.5]);
    }
}
