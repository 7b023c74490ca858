/// Counts a search's evaluations, and keeps its best.
pub struct Ledger {
    budget: u64,
    pub spent: u64,
    pub solution: Vec<f64>,
    /// The number and the loss of each evaluation that beat all before it.
    pub history: Vec<(u64, f64)>,
}

impl Ledger {
    pub fn new(budget: u64) -> Self {
        Self { budget, spent: 0, solution: Vec::new(), history: Vec::new() }
    }

    pub fn best(&self) -> f64 {
        self.history.last().map_or(f64::INFINITY, |&(_, loss)| loss)
    }

    /// Pays for as many of `wanted` evaluations as the budget allows.
    pub fn admit(&mut self, wanted: usize) -> usize {
        let admitted = (self.budget - self.spent).min(wanted as u64);
        self.spent += admitted;
        admitted as usize
    }

    /// Takes the losses of the evaluations that were admitted last. Any that is not a number
    /// becomes infinite. `solution` gives a candidate by its place.
    pub fn note(&mut self, losses: &mut [f64], solution: impl Fn(usize) -> Vec<f64>) {
        let (first, mut winner) = (self.spent - losses.len() as u64, None);
        for (place, loss) in losses.iter_mut().enumerate() {
            *loss = if loss.is_finite() { *loss } else { f64::INFINITY };
            if *loss < self.best() {
                self.history.push((first + place as u64 + 1, *loss));
                winner = Some(place);
            }
        }
        if let Some(place) = winner {
            self.solution = solution(place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stops_in_the_middle_of_a_population() {
        let mut ledger = Ledger::new(5);
        assert_eq!(ledger.admit(3), 3);
        ledger.note(&mut [f64::NAN, 4.0, 4.0], |place| vec![place as f64]);
        assert_eq!((ledger.admit(3), ledger.solution[0]), (2, 1.0));
        ledger.note(&mut [9.0, 1.0], |_| Vec::new());
        assert_eq!((ledger.admit(1), ledger.history), (0, vec![(2, 4.0), (5, 1.0)]));
    }
}
