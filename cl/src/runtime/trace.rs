//! The timeline that `OPENCL_TRACE` asks for, in Chrome's trace format.

use std::{
    fmt::Write as _,
    fs::File,
    io::{BufWriter, Write},
    sync::OnceLock,
    time::Instant,
};

use crate::{
    base::{Error, Mutex, Result, rank, settings, sys},
    driver::{self, process},
    runtime::{Label, QueueState},
};

type LockedTrace = Mutex<Trace, { rank::TRACE }>;

static TRACE: OnceLock<Result<Option<LockedTrace>>> = OnceLock::new();

struct Trace {
    file: BufWriter<File>,
    began: Instant,
    /// Viewers drop slices that overlap, so an out-of-order queue may need several tracks.
    tracks: Vec<Track>,
    /// For each device's handle, what turns its clock into ours, in nanoseconds.
    clock_offsets: Vec<(usize, i128)>,
    finished: bool,
}

struct Track {
    queue: u64,
    busy_until: i128,
}

/// What is known of a command when it is enqueued. Its queue's log keeps this until it has ended.
pub(super) struct Slice {
    name: String,
    bytes: usize,
    enqueued: Instant,
}

/// Opens the file if the settings name one, and tells whether they do. Each new queue calls this.
pub(super) fn start() -> Result<bool> {
    let open = || {
        let Some(path) = &settings::get().trace else { return Ok(None) };
        let failed =
            |error| Error::io(format_args!("cannot write the trace {}", path.display()), &error);
        let mut file = BufWriter::new(File::create(path).map_err(failed)?);
        file.write_all(br#"[{"ph":"M","pid":1,"name":"process_name","args":{"name":"OpenCL"}}"#)
            .map_err(failed)?;
        let (began, tracks, clock_offsets) = (Instant::now(), vec![], vec![]);
        Ok(Some(Mutex::new(Trace { file, began, tracks, clock_offsets, finished: false })))
    };
    TRACE.get_or_init(open).as_ref().map(Option::is_some).map_err(Error::clone)
}

#[inline]
fn trace() -> Option<&'static LockedTrace> {
    TRACE.get()?.as_ref().ok()?.as_ref()
}

pub(super) fn is_on() -> bool {
    trace().is_some()
}

/// An error is left for [`finish`] to report.
pub(super) fn flush() {
    trace().inspect(|trace| _ = trace.lock().file.flush());
}

/// Completes the file, once.
pub(super) fn finish() {
    let Some(trace) = trace() else { return };
    // A thread that was killed may have held the lock.
    let locked = if process::has_lost_threads() { trace.try_lock() } else { Some(trace.lock()) };
    let Some(mut trace) = locked.filter(|trace| !trace.finished) else { return };
    trace.finished = true;
    if let Err(error) = trace.file.write_all(b"]\n").and_then(|()| trace.file.flush()) {
        // There is no caller left to return it to.
        _ = writeln!(std::io::stderr(), "the OpenCL trace is incomplete: {error}");
    }
}

impl Slice {
    /// `None` unless there is a trace, and the label is not [`Label::UNTRACED`].
    #[inline]
    pub(super) fn new(Label { name, bytes }: Label<'_>) -> Option<Box<Self>> {
        trace()
            .filter(|_| !name.is_empty())
            .map(|_| Box::new(Self { name: name.into(), bytes, enqueued: Instant::now() }))
    }

    /// Writes a command that has ended. One that failed has no times, and neither has one on an
    /// adopted queue without profiling.
    ///
    /// # Safety
    /// The events of its first call and its last are valid.
    pub(super) unsafe fn write(
        &self,
        queue: &QueueState,
        first: sys::cl_event,
        last: sys::cl_event,
    ) {
        let queries = [
            (first, sys::CL_PROFILING_COMMAND_QUEUED),
            (first, sys::CL_PROFILING_COMMAND_START),
            (last, sys::CL_PROFILING_COMMAND_END),
        ];
        // SAFETY: the caller's promise, and each reply is a number.
        let times = queries
            .map(|(event, query)| unsafe { driver::get_event_profiling_info::<u64>(event, query) });
        if let ([Ok(queued), Ok(start), Ok(end)], Some(trace)) = (times, trace()) {
            let nanoseconds = |reply| queue.device.profiling_time(reply).as_nanos() as i128;
            trace.lock().write(self, queue, [queued, start, end].map(nanoseconds));
        }
    }
}

impl Trace {
    fn write(&mut self, slice: &Slice, queue: &QueueState, [queued, start, end]: [i128; 3]) {
        if self.finished {
            return;
        }
        let device = queue.device.raw().addr();
        let known = self.clock_offsets.iter().find(|(known, _)| *known == device).copied();
        let (_, offset) =
            known.unwrap_or((device, (slice.enqueued - self.began).as_nanos() as i128 - queued));
        if known.is_none() {
            self.clock_offsets.push((device, offset));
        }

        let mut text = String::new();
        let track = self.track(queue, start, &mut text);
        self.tracks[track - 1].busy_until = end;
        let microseconds = |nanoseconds: i128| nanoseconds.max(0) as f64 / 1e3;
        let (name, at, took) =
            (quote(&slice.name), microseconds(start + offset), microseconds(end - start));
        _ = write!(
            text,
            ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":{track},\"name\":{name},\"ts\":{at},\"dur\":{took}"
        );
        if slice.bytes > 0 {
            _ = write!(text, r#","args":{{"bytes":{}}}"#, slice.bytes);
        }
        _ = write!(self.file, "{text}}}");
    }

    /// The number of a track of `queue` that is free at `start`. A new one is announced in `text`.
    fn track(&mut self, queue: &QueueState, start: i128, text: &mut String) -> usize {
        let is_free = |track: &Track| {
            track.queue == queue.id && (queue.in_order || track.busy_until <= start)
        };
        if let Some(index) = self.tracks.iter().rposition(is_free) {
            return index + 1;
        }
        self.tracks.push(Track { queue: queue.id, busy_until: 0 });
        let (track, first) =
            (self.tracks.len(), self.tracks.iter().position(|it| it.queue == queue.id));
        let title = quote(&format!("queue {} on {}", first.unwrap_or(0) + 1, queue.device));
        _ = write!(
            text,
            ",\n{{\"ph\":\"M\",\"pid\":1,\"tid\":{track},\"name\":\"thread_name\",\"args\":{{\"name\":{title}}}}}"
        );
        track
    }
}

/// `text` as a JSON string.
fn quote(text: &str) -> String {
    let escape = |c| match c {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
