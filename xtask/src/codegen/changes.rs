//! What an update added, removed and changed, from the inventories before and after.

use std::collections::BTreeMap;

pub fn between(before: &str, after: &str) -> String {
    let (before, after) = (entries(before), entries(after));
    let only_in = |these: &BTreeMap<&str, &str>, those: &BTreeMap<&str, &str>| -> Vec<String> {
        these
            .keys()
            .filter(|name| !those.contains_key(*name))
            .map(|name| format!("  {name}\n"))
            .collect()
    };
    let changed = after.iter().filter_map(|(name, new)| {
        let old = before.get(name).filter(|old| *old != new)?;
        Some(format!("  {name}\n    was {old}\n    is  {new}\n"))
    });
    let sections = [
        ("Added", only_in(&after, &before)),
        ("Removed", only_in(&before, &after)),
        ("Changed", changed.collect()),
    ];
    sections.map(|(title, lines)| format!("{title}: {}\n{}", lines.len(), lines.concat())).concat()
}

fn entries(inventory: &str) -> BTreeMap<&str, &str> {
    inventory.lines().filter_map(|line| line.split_once(" = ")).collect()
}
