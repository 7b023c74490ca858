/// Counts an optimiser's evaluations against its budget, and keeps the best solution.
pub struct EvaluationLog {
    budget: u64,
    pub spent: u64,
    pub solution: Vec<f64>,
    /// The number and the loss of each evaluation that beat all before it.
    pub history: Vec<(u64, f64)>,
}

impl EvaluationLog {
    pub fn new(budget: u64) -> Self {
        Self { budget, spent: 0, solution: Vec::new(), history: Vec::new() }
    }

    pub fn best(&self) -> f64 {
        self.history.last().map_or(f64::INFINITY, |&(_, loss)| loss)
    }

    /// Counts as many of `wanted` evaluations as the budget allows, and returns that number.
    pub fn reserve(&mut self, wanted: usize) -> usize {
        let reserved = (self.budget - self.spent).min(wanted as u64);
        self.spent += reserved;
        reserved as usize
    }

    /// Records the losses of the evaluations that were reserved last. A loss that is not finite
    /// becomes infinity. `solution` gives the candidate at an index.
    pub fn record(&mut self, losses: &mut [f64], solution: impl Fn(usize) -> Vec<f64>) {
        let (first, mut best_index) = (self.spent - losses.len() as u64, None);
        for (index, loss) in losses.iter_mut().enumerate() {
            *loss = if loss.is_finite() { *loss } else { f64::INFINITY };
            if *loss < self.best() {
                self.history.push((first + index as u64 + 1, *loss));
                best_index = Some(index);
            }
        }
        if let Some(index) = best_index {
            self.solution = solution(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stops_in_the_middle_of_a_population() {
        let mut log = EvaluationLog::new(5);
        assert_eq!(log.reserve(3), 3);
        log.record(&mut [f64::NAN, 4.0, 4.0], |index| vec![index as f64]);
        assert_eq!((log.reserve(3), log.solution[0]), (2, 1.0));
        log.record(&mut [9.0, 1.0], |_| Vec::new());
        assert_eq!((log.reserve(1), log.history), (0, vec![(2, 4.0), (5, 1.0)]));
    }
}
