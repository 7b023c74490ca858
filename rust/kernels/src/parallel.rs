//! Shares jobs among threads, and lets the caller stop between them.
//!
//! How work is cut into jobs never depends on the number of threads, so neither does a result.

use crate::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// Pixels in one job of a kernel that does a few operations on each.
pub const PIXELS_PER_JOB: usize = 1 << 16;
/// Waking a thread costs about as much as this many simple operations.
const COST_PER_THREAD: usize = 1 << 16;

static THREADS: AtomicUsize = AtomicUsize::new(1);
static INTERRUPT: OnceLock<fn() -> bool> = OnceLock::new();

pub fn set_threads(threads: usize) {
    THREADS.store(threads.max(1), Relaxed);
}

pub fn threads() -> usize {
    THREADS.load(Relaxed)
}

/// Registers the callback that long kernels poll, on the calling thread, to see if they must stop.
pub fn on_interrupt(should_stop: fn() -> bool) {
    INTERRUPT.get_or_init(|| should_stop);
}

/// Polls the interrupt callback, at most once in 100 ms.
pub fn check_interrupt() -> Result<()> {
    thread_local!(static LAST_CHECK: Cell<Instant> = Cell::new(Instant::now()));
    if LAST_CHECK.get().elapsed() > Duration::from_millis(100) {
        LAST_CHECK.set(Instant::now());
        if INTERRUPT.get().is_some_and(|should_stop| should_stop()) {
            return Err(Error::Interrupted);
        }
    }
    Ok(())
}

/// This process's helper threads. A forked child inherits the pool but not its threads.
fn pool() -> Option<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    // A fork can also inherit the lock held, so we work alone rather than wait for it.
    let mut slot = POOL.try_lock().ok()?;
    let (process, helpers) = (std::process::id(), threads().max(2) - 1);
    match slot.take() {
        Some((owner, inherited)) if owner != process => std::mem::forget(inherited),
        Some(current) if current.1.current_num_threads() == helpers => *slot = Some(current),
        _ => {}
    }
    if slot.is_none() {
        let built = ThreadPoolBuilder::new().num_threads(helpers).build().ok()?;
        *slot = Some((process, Arc::new(built)));
    }
    slot.as_ref().map(|(_, pool)| Arc::clone(pool))
}

/// Calls `work` with each number below `workers`, zero on this thread.
///
/// Sleeping and waking cost as much as a pass over a photograph, so threads spin briefly instead:
/// this one until the helpers finish, and the helpers until the next pass.
fn run_on_workers(pool: &ThreadPool, workers: usize, work: &(dyn Fn(usize) + Sync)) {
    let busy = AtomicUsize::new(workers - 1);
    pool.in_place_scope(|scope| {
        for worker in 1..workers {
            let busy = &busy;
            scope.spawn(move |_| {
                work(worker);
                rayon::spawn(stay_awake);
                busy.fetch_sub(1, Relaxed);
            });
        }
        work(0);
        wait_briefly(|| busy.load(Relaxed) == 0);
    });
}

/// Keeps a helper thread polling for jobs for a moment, so that the next pass need not wake it.
fn stay_awake() {
    thread_local!(static IS_WAITING: Cell<bool> = const { Cell::new(false) });
    // Jobs run nested inside this call, so the flag stops it from recursing without bound.
    if !IS_WAITING.replace(true) {
        while wait_briefly(|| rayon::yield_now() == Some(rayon::Yield::Executed)) {}
        IS_WAITING.set(false);
    }
}

/// Spins for up to 200 us, yielding the core, and returns whether `is_done` became true.
fn wait_briefly(is_done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(200) {
        if is_done() {
            return true;
        }
        std::thread::yield_now();
    }
    false
}

/// How many threads are worth waking for `cost` simple operations.
pub fn workers_for(cost: usize) -> usize {
    (cost / COST_PER_THREAD).clamp(1, threads())
}

/// Folds the jobs into one state per worker. Which worker gets which job is left to chance,
/// so the states must merge exactly, as integer counts do.
pub fn fold<Job: Send, State: Send>(
    jobs: impl Iterator<Item = Job>,
    workers: usize,
    start: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) + Sync,
) -> Result<Vec<State>> {
    let jobs: Vec<_> = jobs.map(|job| Mutex::new(Some(job))).collect();
    let workers = workers.clamp(1, jobs.len().max(1));
    let (states, stopped) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let run_jobs = |worker: usize| {
        // Each worker starts on its own range of jobs, which may still be in its cache from the
        // last pass, and then steals from the far end of the others' ranges.
        let [first, end] = [worker, worker + 1].map(|worker| worker * jobs.len() / workers);
        let order = (first..end).chain((0..first).rev()).chain((end..jobs.len()).rev());
        let mut state = None;
        for job in order.filter_map(|index| jobs[index].lock().ok()?.take()) {
            if stopped.load(Relaxed) {
                break;
            }
            work(state.get_or_insert_with(&start), job);
            if worker == 0 && check_interrupt().is_err() {
                stopped.store(true, Relaxed);
            }
        }
        states.lock().expect("no work is done under this lock").extend(state);
    };
    match (workers > 1).then(pool).flatten() {
        Some(pool) => run_on_workers(&pool, workers, &run_jobs),
        None => run_jobs(0),
    }
    if stopped.into_inner() {
        return Err(Error::Interrupted);
    }
    Ok(states.into_inner().expect("no work is done under this lock"))
}

/// Runs jobs that together cost about `cost` simple operations; the results keep their order.
pub fn map<Job: Send, Out: Send>(
    jobs: impl Iterator<Item = Job>,
    cost: usize,
    work: impl Fn(Job) -> Out + Sync,
) -> Result<Vec<Out>> {
    let done = fold(jobs.enumerate(), workers_for(cost), Vec::new, |done, (index, job)| {
        done.push((index, work(job)));
    })?;
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(index, _)| index);
    Ok(done.into_iter().map(|(_, out)| out).collect())
}

/// Fills `out` in pieces of `size`; `work` gets each piece with its range within `out`.
pub fn fill<T: Send, Out: Send>(
    out: &mut [T],
    size: usize,
    cost: usize,
    work: impl Fn(Range<usize>, &mut [T]) -> Out + Sync,
) -> Result<Vec<Out>> {
    let jobs = ranges(0..out.len(), size).zip(out.chunks_mut(size));
    map(jobs, cost, |(range, piece)| work(range, piece))
}

pub fn ranges(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    whole.step_by(size).map(move |start| start..end.min(start + size))
}

/// An unstable sort that can be interrupted: a long slice is first split at its median.
pub fn sort<T>(items: &mut [T], order: &impl Fn(&T, &T) -> std::cmp::Ordering) -> Result<()> {
    check_interrupt()?;
    if items.len() <= 1 << 21 {
        items.sort_unstable_by(order);
        return Ok(());
    }
    let (lower, _, upper) = items.select_nth_unstable_by(items.len() / 2, order);
    sort(lower, order)?;
    sort(upper, order)
}

/// Adds equally long partial sums, in order.
pub fn sum_parts<T: Copy + std::ops::AddAssign>(parts: Vec<Vec<T>>) -> Vec<T> {
    let add = |mut total: Vec<T>, part: Vec<T>| {
        total.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
        total
    };
    parts.into_iter().reduce(add).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_their_jobs() {
        set_threads(4);
        let squares = map(0..1000usize, usize::MAX, |n| n * n).unwrap();
        assert_eq!(squares, (0..1000).map(|n| n * n).collect::<Vec<_>>());
    }
}
