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

/// Registers the question "should we stop?", which long kernels ask on the calling thread.
pub fn on_interrupt(ask: fn() -> bool) {
    INTERRUPT.get_or_init(|| ask);
}

pub fn check_interrupt() -> Result<()> {
    thread_local!(static ASKED: Cell<Instant> = Cell::new(Instant::now()));
    if ASKED.get().elapsed() > Duration::from_millis(100) {
        ASKED.set(Instant::now());
        if INTERRUPT.get().is_some_and(|ask| ask()) {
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
        Some(own) if own.1.current_num_threads() == helpers => *slot = Some(own),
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
/// Falling asleep and waking cost as much as a pass over a photograph, so each side stays awake
/// for a moment: this one for the helpers to end, and they for the next pass.
fn share(pool: &ThreadPool, workers: usize, work: &(dyn Fn(usize) + Sync)) {
    let busy = AtomicUsize::new(workers - 1);
    pool.in_place_scope(|scope| {
        for worker in 1..workers {
            let busy = &busy;
            scope.spawn(move |_| {
                work(worker);
                rayon::spawn(linger);
                busy.fetch_sub(1, Relaxed);
            });
        }
        work(0);
        wait_briefly(|| busy.load(Relaxed) == 0);
    });
}

fn linger() {
    thread_local!(static LINGERS: Cell<bool> = const { Cell::new(false) });
    // Work that is found here runs on top of this call, and must not pile up more of them.
    if !LINGERS.replace(true) {
        while wait_briefly(|| rayon::yield_now() == Some(rayon::Yield::Executed)) {}
        LINGERS.set(false);
    }
}

/// Whether `is_done` came true in time. Any other thread that wants this core gets it.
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
    let drain = |worker: usize| {
        // Each begins with its own stretch, which its cache may hold from the last pass, and then
        // helps the others from the far end of theirs.
        let [first, end] = [worker, worker + 1].map(|worker| worker * jobs.len() / workers);
        let order = (first..end).chain((0..first).rev()).chain((end..jobs.len()).rev());
        let mut state = None;
        for job in order.filter_map(|place| jobs[place].lock().ok()?.take()) {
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
        Some(pool) => share(&pool, workers, &drain),
        None => drain(0),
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
    let done = fold(jobs.enumerate(), workers_for(cost), Vec::new, |done, (place, job)| {
        done.push((place, work(job)));
    })?;
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(place, _)| place);
    Ok(done.into_iter().map(|(_, out)| out).collect())
}

/// Fills `out` in pieces of `size`; `work` gets each piece with its place in the whole.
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

/// An unstable sort in steps that are short enough to stop between.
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
pub fn add_up<T: Copy + std::ops::AddAssign>(parts: Vec<Vec<T>>) -> Vec<T> {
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
