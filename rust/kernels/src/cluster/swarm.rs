//! The updates of particle swarm optimisation.

use crate::{Error, Result};

/// The constants of a particle swarm's velocity update. The slices hold one value per band.
pub struct SwarmParameters<'a> {
    pub inertia: f64,
    pub cognitive: f64,
    pub social: f64,
    pub speed_limit: &'a [f64],
    pub low: &'a [f64],
    pub high: &'a [f64],
}

/// One gbest update, in place. `draws` holds r1 for every coordinate, and then r2.
pub fn move_swarm(
    parameters: &SwarmParameters,
    positions: &mut [f64],
    velocities: &mut [f64],
    personal_best: &[f64],
    global_best: &[f64],
    draws: &[f64],
) -> Result<()> {
    let (len, bands) = (positions.len(), parameters.low.len());
    let valid = [velocities.len(), personal_best.len(), draws.len() / 2] == [len; 3]
        && [parameters.high.len(), parameters.speed_limit.len()] == [bands; 2]
        && len.is_multiple_of(global_best.len())
        && global_best.len().is_multiple_of(bands);
    Error::unless(valid, "the swarm's arrays must all be particles x K x bands")?;
    for ((at, global_best), band) in
        (0..len).zip(global_best.iter().cycle()).zip((0..bands).cycle())
    {
        let (position, limit) = (positions[at], parameters.speed_limit[band]);
        let velocity = parameters.inertia * velocities[at]
            + parameters.cognitive * draws[at] * (personal_best[at] - position)
            + parameters.social * draws[len + at] * (global_best - position);
        velocities[at] = velocity.max(-limit).min(limit);
        positions[at] =
            (position + velocities[at]).max(parameters.low[band]).min(parameters.high[band]);
    }
    Ok(())
}

/// Updates each particle's personal best where its loss is lower; returns the best particle.
pub fn keep_bests(
    positions: &[f64],
    losses: &[f64],
    personal_best: &mut [f64],
    personal_losses: &mut [f64],
) -> Result<usize> {
    let valid = personal_best.len() == positions.len() && personal_losses.len() == losses.len();
    let size = positions.len().checked_div(losses.len()).unwrap_or(0);
    Error::unless(
        valid && size > 0 && size * losses.len() == positions.len(),
        "each particle needs one loss",
    )?;
    let mut leader = 0;
    for (at, (position, best)) in
        positions.chunks(size).zip(personal_best.chunks_mut(size)).enumerate()
    {
        if losses[at] < personal_losses[at] {
            personal_losses[at] = losses[at];
            best.copy_from_slice(position);
        }
        leader = if personal_losses[at] < personal_losses[leader] { at } else { leader };
    }
    Ok(leader)
}
