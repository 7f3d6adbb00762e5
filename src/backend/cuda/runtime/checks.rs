//! Bad indices and other bad data, which a kernel finds long after its op has returned.
//!
//! A launch that reads indices gets a slot of pinned memory to report in. Until the host has seen that slot stay empty,
//! the launch is a doubt on each buffer that it wrote, and on each buffer computed from those. So a read fails exactly
//! when its tensor depends on the bad index, and nothing waits to find that out.

use super::{
    Stream,
    driver::{Event, Handle, Pinned},
    memory::Memory,
};
use crate::{
    backend::{Array, Indexing, Input, Map},
    base::{Error, Result, error},
};
use smallvec::SmallVec;
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak},
};

const SLOTS_IN_A_PAGE: usize = 256;

/// The kernels' `BadIndex`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Report {
    found: u64,
    index: i64,
}

/// One launch's check of its indices.
struct Check {
    verdict: OnceLock<Result<()>>,
    stream: Weak<Stream>,
}

type CheckList = SmallVec<[Arc<Check>; 2]>;

/// The checks that a buffer's contents depend on, less some that have passed.
#[derive(Default)]
pub(super) struct Doubts(Mutex<CheckList>);

impl Doubts {
    fn of(array: &Array) -> &Doubts {
        &array.buffer_as::<Memory>().doubts
    }

    fn checks(&self) -> MutexGuard<'_, CheckList> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets the checks that no longer matter, and gives the rest.
    fn open(&self) -> CheckList {
        let mut checks = self.checks();
        checks.retain(|check| !matches!(check.verdict.get(), Some(Ok(()))));
        if let Some(failed) = checks.iter().position(|check| matches!(check.verdict.get(), Some(Err(_)))) {
            checks.truncate(failed + 1);
        }
        checks.clone()
    }

    pub fn inherit(&self, source: &Doubts) {
        self.add(&source.open());
    }

    fn add(&self, more: &[Arc<Check>]) {
        for check in more {
            let mut checks = self.checks();
            checks.retain(|check| !matches!(check.verdict.get(), Some(Ok(()))));
            if !checks.iter().any(|known| Arc::ptr_eq(known, check)) {
                checks.push(check.clone());
            }
        }
    }

    /// The first failure, if there is one.
    pub fn verdict(&self) -> Result<()> {
        self.open().iter().try_for_each(|check| {
            // A stream that is gone settles its checks as it goes.
            if let Some(stream) = check.stream.upgrade() {
                stream.gpu.bind()?;
                stream.checks.state().settle_finished();
                if check.verdict.get().is_none() {
                    stream.wait()?;
                    stream.checks.state().settle_finished();
                }
            }
            check.verdict.wait().clone()
        })
    }
}

/// The failure that a read of `array` would give. It waits only if a check that the array depends on is still to run.
pub(in super::super) fn verdict_on(array: &Array) -> Result<()> {
    Doubts::of(array).verdict()
}

/// Makes a read of any of the outputs fail if a read of any of the inputs would. A launch does this by itself.
pub(in super::super) fn pass_on_doubts(inputs: &[&Array], outputs: &[&Array]) {
    for output in outputs {
        inputs.iter().for_each(|input| Doubts::of(output).inherit(Doubts::of(input)));
    }
}

/// As [`pass_on_doubts`], for a program. Each output gets those of the operands that its own value is computed from,
/// and loses its earlier ones if it is all of its buffer.
pub(in super::super) fn pass_on_doubts_through(map: Map, outputs: &[&Array]) {
    let open = |input: &Input| match *input {
        Input::Array(array) => Doubts::of(array).open(),
        Input::Output(output) => Doubts::of(outputs[output]).open(),
        Input::Scalar(_) | Input::Iota(_) | Input::Absent => CheckList::new(),
    };
    let of_inputs: SmallVec<[CheckList; 8]> = map.inputs.iter().map(open).collect();
    let is_any_in_doubt = of_inputs.iter().any(|checks| !checks.is_empty());
    for (position, output) in outputs.iter().enumerate() {
        let doubts = Doubts::of(output);
        if output.layout.numel() * output.dtype.size_in_bytes() == output.buffer.byte_len() {
            doubts.checks().clear();
        }
        if is_any_in_doubt {
            map.program.inputs_of(position).for_each(|input| doubts.add(&of_inputs[input]));
        }
    }
}

/// Where one launch may report. It is zeroed whenever it is handed out.
pub(super) struct Slot {
    on_host: Handle<*mut Report>,
    pub on_device: u64,
    /// After the launch.
    written: Event,
}

/// A launch that has yet to be queued, or whose report has yet to be read.
pub(super) struct Watch {
    pub slot: Slot,
    complaint: Complaint,
}

/// What a launch's report means.
#[derive(Clone)]
pub(super) enum Complaint {
    /// What the launch is called in a message, and the size of the indexed axis.
    BadIndex {
        task: &'static str,
        size: usize,
    },
    Other(Error),
}

/// A stream's checks.
#[derive(Default)]
pub(super) struct Checks(Mutex<State>);

#[derive(Default)]
struct State {
    /// In the stream's order.
    unsettled: VecDeque<(Watch, Arc<Check>)>,
    free: Vec<Slot>,
    pages: Vec<Pinned>,
    slots_made: usize,
}

impl Checks {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gets ready for a launch. The context must be current.
    pub fn watch(&self, complaint: Complaint) -> Result<Watch> {
        let mut state = self.state();
        state.settle_finished();
        let slot = state.free.pop().map_or_else(|| state.new_slot(), Ok)?;
        // SAFETY: the slot lies in a live page, and no queued launch refers to it.
        unsafe { slot.on_host.0.write_volatile(Report::default()) };
        Ok(Watch { slot, complaint })
    }

    /// Takes back the watch of a launch that has just been queued, and casts its doubt on the outputs.
    pub fn follow(&self, stream: &Stream, watch: Watch, outputs: &[&Array]) -> Result<()> {
        let check = Arc::new(Check { verdict: OnceLock::new(), stream: stream.own.clone() });
        // Recording under the lock keeps the list in order.
        let mut state = self.state();
        watch.slot.written.record(stream)?;
        state.unsettled.push_back((watch, check.clone()));
        drop(state);
        outputs.iter().for_each(|output| Doubts::of(output).checks().push(check.clone()));
        Ok(())
    }

    /// Given how waiting for the whole stream went.
    pub fn settle_all(&self, waited: Result<()>) {
        let mut state = self.state();
        while !state.unsettled.is_empty() {
            state.settle_first(waited.clone());
        }
    }
}

impl State {
    fn new_slot(&mut self) -> Result<Slot> {
        if self.slots_made == self.pages.len() * SLOTS_IN_A_PAGE {
            self.pages.push(Pinned::new(SLOTS_IN_A_PAGE * size_of::<Report>())?);
        }
        let (page, start) =
            (&self.pages[self.pages.len() - 1], self.slots_made % SLOTS_IN_A_PAGE * size_of::<Report>());
        let on_host = Handle(page.on_host().wrapping_add(start).cast());
        let slot = Slot { on_host, on_device: page.on_device()? + start as u64, written: Event::new()? };
        self.slots_made += 1;
        Ok(slot)
    }

    /// Reads the reports of the launches that have finished. This does not wait.
    fn settle_finished(&mut self) {
        while let Some((first, _)) = self.unsettled.front() {
            match first.slot.written.is_reached() {
                Ok(false) => break,
                reached => self.settle_first(reached.map(drop)),
            }
        }
    }

    fn settle_first(&mut self, finished: Result<()>) {
        let Some((Watch { slot, complaint }, check)) = self.unsettled.pop_front() else { return };
        check.verdict.get_or_init(|| {
            finished?;
            // SAFETY: the slot lies in a live page, and its launch has finished.
            let Report { found, index } = unsafe { slot.on_host.0.read_volatile() };
            match complaint {
                _ if found == 0 => Ok(()),
                Complaint::Other(error) => Err(error),
                Complaint::BadIndex { task, size } => {
                    Err(error!(Index, "an earlier {task} failed when it ran: {}", Indexing::out_of_range(index, size)))
                }
            }
        });
        self.free.push(slot);
    }
}
