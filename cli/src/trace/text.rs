//! A summary as a page of tables.

use super::summary::{FileState, Summary};
use crate::table::printable;

/// The most rows of a table, and the most kernels that name a batch. The JSON has them all.
const MAX_ROWS: usize = 20;
const MAX_NAMES: usize = 3;

pub fn page(summary: &Summary) -> String {
    let place = |file: &str, what: &str| {
        if summary.files.len() > 1 { format!("{what} in {file}") } else { what.to_owned() }
    };
    let transfers = summary.transfers.iter().map(|row| {
        let bandwidth = row.bytes_per_second.map_or("-".into(), |rate| bytes(rate) + "/s");
        [
            time(row.total.time_us),
            row.total.count.to_string(),
            bytes(row.bytes as f64),
            bandwidth,
            row.direction.clone(),
        ]
    });
    let others = summary.other_commands.iter();
    let others = others.map(|row| [time(row.total.time_us), row.total.count.to_string(), row.name.clone()]);
    let gpus = summary.gpus.iter().map(|row| {
        [
            percent(row.idle_share),
            time(row.busy_us),
            time(row.span_us),
            place(&row.file, &format!("GPU {}", row.gpu)),
        ]
    });
    let waits = summary.longest_waits.iter();
    let waits = waits.map(|row| {
        [time(row.time_us), time(row.start_us), place(&row.file, &format!("{} on {}", row.name, row.thread))]
    });
    let (count, waited) = (summary.host_waits.count, time(summary.host_waits.time_us));
    let sections = [
        virtual_gpu_warning(summary),
        summary.files.iter().filter_map(warning).collect(),
        kernels(summary),
        table("Copies and fills", ["time", "count", "bytes", "bandwidth", "direction"], transfers),
        table("Other commands", ["time", "count", "command"], others),
        table("GPUs, from the first command to the last", ["idle", "busy", "span", "GPU"], gpus),
        table(
            &format!("Longest host waits, of {count} that took {waited}"),
            ["time", "began at", "wait"],
            waits,
        ),
        compiles(summary),
    ];
    let page = Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n");
    if page.is_empty() { "No command was submitted.\n".into() } else { page }
}

fn virtual_gpu_warning(summary: &Summary) -> String {
    let subject = match summary.files.iter().filter(|state| state.virtual_gpu == Some(true)).count() {
        0 => return String::new(),
        all if all == summary.files.len() => "This".into(),
        some => format!("{some} of these {} programs", summary.files.len()),
    };
    format!(
        "{subject} ran on the virtual GPU. Its times are an interpreter's, and mean nothing for a real GPU.\n"
    )
}

fn compiles(summary: &Summary) -> String {
    let rows = summary.compiles.iter().map(|row| {
        let name = if row.outcome == "compiled" {
            row.name.clone()
        } else {
            format!("{} ({})", row.name, row.outcome)
        };
        [time(row.total.time_us), row.total.count.to_string(), name]
    });
    let all = time(summary.compiles.iter().map(|row| row.total.time_us).sum());
    let title = format!("Compiles, which took {all} together; `urhip compile` does them beforehand");
    table(&title, ["time", "count", "of"], rows)
}

fn warning(state: &FileState) -> Option<String> {
    let left_out = state.commands_left_out.filter(|count| *count > 0);
    let what = match (state.exited, left_out) {
        (true, None) => return None,
        (true, Some(count)) => format!("commands left out: {count}"),
        (false, None) => "its program did not come to its exit, or the file is cut short".into(),
        (false, Some(count)) => format!("its program did not come to its exit; commands left out: {count}"),
    };
    let unfinished = state.unfinished_launches.iter().map(|(name, count)| [count.to_string(), name.clone()]);
    let unfinished = table("Launches that were not seen to finish", ["count", "kernel"], unfinished);
    Some(format!("{}: {what}\n{unfinished}", printable(&state.file)))
}

/// Kernels and batches share a table, since together they make up the time of all launches.
fn kernels(summary: &Summary) -> String {
    let kernels = summary.kernels.iter().map(|kernel| (kernel.total, kernel.batched, kernel.name.clone()));
    let batches = summary.batches.iter().map(|batch| {
        let names = Vec::from_iter(batch.kernels.iter().take(MAX_NAMES).map(String::as_str)).join(" + ");
        let more = batch.kernels.len().checked_sub(MAX_NAMES).filter(|more| *more > 0);
        (
            batch.total,
            0,
            format!("batches of {names}{}", more.map_or(String::new(), |more| format!(" + {more} more"))),
        )
    });
    let mut rows = Vec::from_iter(kernels.chain(batches));
    rows.sort_by(|(left, ..), (right, ..)| right.time_us.total_cmp(&left.time_us));
    let all = rows.iter().map(|(total, ..)| total.time_us).sum::<f64>().max(f64::MIN_POSITIVE);
    let rows = rows.into_iter().map(|(total, batched, name)| {
        let mean = if total.count > 0 { time(total.time_us / total.count as f64) } else { "-".into() };
        let batched = if batched > 0 { batched.to_string() } else { String::new() };
        [time(total.time_us), percent(total.time_us / all), total.count.to_string(), mean, batched, name]
    });
    let batched: u64 = summary.kernels.iter().map(|kernel| kernel.batched).sum();
    if batched == 0 {
        let rows = rows.map(|[time, share, count, mean, _, name]| [time, share, count, mean, name]);
        return table("Kernels", ["time", "share", "count", "mean", "kernel"], rows);
    }
    let launches = batched + summary.kernels.iter().map(|kernel| kernel.total.count).sum::<u64>();
    table("Kernels", ["time", "share", "count", "mean", "batched", "kernel"], rows)
        + &format!(
            "  {batched} of {launches} launches were batched, and a batch is timed as a whole. A kernel's time, count and\n  \
             mean are of its other launches. To time every launch, trace with URHIP_BATCH=0.\n"
        )
}

fn table<const N: usize>(
    title: &str,
    heads: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> String {
    let count = rows.len();
    let mut text = crate::table::table(title, heads, rows.take(MAX_ROWS));
    if count > MAX_ROWS {
        text += &format!("  and {} more, which --json lists\n", count - MAX_ROWS);
    }
    text
}

fn percent(share: f64) -> String {
    format!("{:.1} %", 100.0 * share)
}

fn time(microseconds: f64) -> String {
    in_units(microseconds, &["us", "ms", "s"])
}

fn bytes(count: f64) -> String {
    if count < 999.5 { format!("{count:.0} B") } else { in_units(count / 1e3, &["kB", "MB", "GB", "TB"]) }
}

/// Three digits, in the first unit that needs no more. Each unit is a thousand of the one before.
fn in_units(value: f64, units: &[&str]) -> String {
    if value >= 999.5 && units.len() > 1 {
        return in_units(value / 1e3, &units[1..]);
    }
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {}", units[0])
}
