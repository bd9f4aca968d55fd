//! How much more memory this process may use.

use camino::Utf8Path;

use crate::config::Settings;

/// The least of what the machine has free and what each enclosing cgroup allows.
pub fn available(settings: &Settings) -> Option<u64> {
    let read = |path: &Utf8Path| std::fs::read_to_string(path).unwrap_or_default();
    let field = |text: &str, name: &str| {
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok())
    };
    let machine =
        field(&read(&settings.system_path("proc/meminfo")), "MemAvailable:").map(|kilobytes| kilobytes * 1024);
    let mut limits = Vec::new();
    for line in read(&settings.system_path("proc/self/cgroup")).lines() {
        let (mount, [limit, usage, reclaimable], group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", ["memory.max", "memory.current", "inactive_file "], group),
            [_, "memory", group] => (
                "sys/fs/cgroup/memory",
                ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "],
                group,
            ),
            _ => continue,
        };
        let headroom = |dir: &Utf8Path| {
            let number = |name| field(&read(&dir.join(name)), "");
            // The page cache counts as used, and gives way.
            let used = number(usage)?.saturating_sub(field(&read(&dir.join("memory.stat")), reclaimable).unwrap_or(0));
            Some(number(limit)?.saturating_sub(used))
        };
        let groups = Utf8Path::new(group.trim_start_matches('/')).ancestors();
        limits.extend(groups.filter_map(|group| headroom(&settings.system_path(mount).join(group))));
    }
    machine.into_iter().chain(limits).min()
}
