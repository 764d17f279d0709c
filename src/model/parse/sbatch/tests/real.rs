//! The parser of sbatch's options against sbatch itself.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::parse::hostlist;
use crate::model::parse::sbatch::{
    self, Error, Exclusive, Gres, Options, Parsed, Release, TimeLimit, When,
};
use slurm_lab::{Cluster, Finished, program};

/// Command lines and scripts. sbatch takes some and refuses others, and we must do the same.
const CASES: &[&str] = &[
    "-p other -A physics -c4 --mem=8G -t 90 -J 'my job'",
    "-pother,main -Oc2 --mem 1500 --tmp=1 --time-min=0:61 -t1-2",
    "--part other --cpus-per-t 3 --mem-per-c=1025k --time=1-2:03 --nice",
    "-N2-3 --ntasks-per-node=2 --mincpus 5 -t 1:02:03 --nice=7 --contig",
    "-N3 -n2 -t 1-2:3:4 --mem=2gb --exclusive",
    "-N2 --tasks-per-node=3 -t0 --exclusive=user -x 'n[1-2]'",
    "-w 'n[1-2],n2' -t UNLIMITED -C 'fast&big' --prefer=big -L solver:2",
    "--sockets-per-node=1 --cores-per-socket=2 --threads-per-core=2 --ntasks-per-socket=1",
    "--hint=nomultithread -s",
    "--hint=nomultithread --ntasks-per-core=2",
    "--gres=gpu:a100:2 --cpus-per-gpu=2 --mem-per-gpu=1G --gres-flags=enforce-binding",
    "--gres gpu --ntasks-per-gpu=2",
    "-G a100:2 --gpus-per-node=a100:1 --switches=1@2:30",
    "-n2 --gpus-per-task=1",
    "--gpus-per-socket=1 --sockets-per-node=1",
    "-a 1,3-9:2,4-5%2",
    "-b 2037-01-20T4:05pm --deadline=02/03/37 -t5 -d afterok:1",
    "-b '012037 teatime' -c1 -c2",
    "-A physics -p other -t7 --mem=1G -c2 -x n1 --nice=3 : -n2 : -t9 --mem=2G",
    "#SBATCH -c2 --mem 3G#4G\n# no option\n\n#SBATCH\t-J 'a b'\\#\n #SBATCH -c3\ntrue\n#SBATCH -c4",
    "#SBATCH -t5 -C \"fast\" # it's so\n#SBATCH -A physics\n#SBATCH hetjob\n#SBATCH -c2",
    "--exclusive -s",
    "-s --exclusive",
    "-G1 -c2 --cpus-per-gpu=2",
    "--ntasks-per-core=2 --threads-per-core=1",
    "--mem=1G --mem-per-cpu=1G",
    "--mem=1G : --mem-per-cpu=1G",
    "--mem-per-cpu=1G : --mem=1G",
    "-G2 --ntasks-per-gpu=1 --ntasks-per-node=2",
    "--ntasks-per-gpu=1 --gpus-per-task=1",
    "-S1 --thread-spec=1",
    "-Qv",
    "--mem=1.5G",
    "--mem=4GiB",
    "-t 1h",
    "-t 1:",
    "-t 1-2:3:4:5",
    "-N 3-2",
    "-c0",
    "-n=2",
    "-a 5-1",
    "-b 25:00",
    "-b now+1min",
    "--exclusive=me",
    "--hint=fast",
    "--contiguous=yes",
    "--gpu-count=2",
    "#SBATCH -J it's",
    "#SBATCH -c2 big",
    "#SBATCH -c2 : -c3",
];

fn parse(text: &str) -> Result<Parsed, Error> {
    let slurm_lab::Release(year, month) = slurm_lab::Release::installed();
    sbatch::parse(text, Release(year, month))
}

#[test]
fn sbatch_submits_what_we_read_and_the_same_from_what_we_print() {
    let cluster = Cluster::builder()
        .nodes("n[1-4] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 CPUs=8 TmpDisk=10 Features=fast,big Gres=gpu:a100:4")
        .partition("main Nodes=n[1-4] Default=YES OverSubscribe=YES")
        .partition("other Nodes=n[1-4]")
        .conf("Licenses=solver:4")
        .start();
    let mut wrong = Vec::new();
    for case in CASES {
        let is_script = case.starts_with('#');
        let (args, script) = if is_script { ("", *case) } else { (*case, "") };
        let (ours, theirs) = (parse(case), submit(&cluster, args, script));
        let (submission, records) = match (ours, theirs) {
            (Ok(ours), Ok(records)) => (ours.submission, records),
            (Err(_), Err(_)) => continue,
            (ours, theirs) => {
                wrong.push(format!("{case}: {:?}, but {:?}", ours.err(), theirs.err()));
                continue;
            }
        };
        assert_eq!(submission.components.len(), records.len(), "{case}");
        let printed = submission.to_args();
        let again = submit(&cluster, &printed, "").unwrap();
        for ((options, record), again) in submission.components.iter().zip(&records).zip(&again) {
            for (key, expected) in expected(options) {
                let found = shown(record, key);
                if found != expected {
                    wrong.push(format!("{case}: {key} is {found}, not {expected}"));
                }
            }
            assert_eq!(lasting(again), lasting(record), "{case} as {printed}");
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_option_in_the_help_is_known_by_the_abbreviations_that_sbatch_knows() {
    let cluster = Cluster::start();
    let help = cluster.run("sbatch", "--help");
    let words = help.split(|c: char| !c.is_ascii_lowercase() && c != '-');
    let names = words.filter_map(|word| word.strip_prefix("--"));
    let beginnings =
        BTreeSet::from_iter(names.flat_map(|name| (1..=name.len()).map(|end| &name[..end])));
    assert!(beginnings.len() > 400);
    for beginning in beginnings {
        // sbatch stops at the first fault, and `-Z` is one, so it submits nothing.
        let typed = format!("--{beginning}=1");
        let complaint = cluster.try_run("sbatch", [&typed, "-Z"]).stderr;
        let theirs = ["is ambiguous", "unrecognized option"].map(|fault| complaint.contains(fault));
        let error = parse(&typed).err();
        let ours = [
            matches!(error, Some(Error::Ambiguous { .. })),
            matches!(error, Some(Error::Unknown(_))),
        ];
        assert_eq!(ours, theirs, "{typed}: {error:?}, {complaint}");
    }
}

type Record = BTreeMap<String, String>;

/// Submits a held job through a shell, and returns the record of each of its components.
fn submit(cluster: &Cluster, args: &str, script: &str) -> Result<Vec<Record>, Finished> {
    let file = (cluster.sandbox()).write("job.sh", format!("#!/bin/sh\n{script}\ntrue\n"));
    let (sbatch, file) = (program("sbatch"), file.display());
    let line = format!(
        "{} --parsable -H -o /dev/null {args} {file}",
        sbatch.display()
    );
    let id = cluster.try_run("sh", ["-c", &line]).ok()?.stdout;
    let record = |line: &str| {
        let pairs = line.split(' ').filter_map(|word| word.split_once('='));
        // Newer releases show the command line too.
        let pairs = pairs.filter(|(key, _)| key.starts_with(|c: char| c.is_ascii_uppercase()));
        Record::from_iter(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())))
    };
    Ok(cluster
        .scontrol(["-o", "show", "job", id.trim()])
        .lines()
        .map(record)
        .collect())
}

/// What two submissions of one request have in common.
fn lasting(record: &Record) -> Vec<(&String, String)> {
    let passing = [
        "JobId",
        "SubmitTime",
        "AccrueTime",
        "StartTime",
        "EndTime",
        "Reason",
        "LastSchedEval",
        "AllocNode",
        "SubmitLine",
    ];
    let keys = record
        .keys()
        .filter(|key| !passing.iter().any(|word| key.contains(word)));
    keys.map(|key| (key, shown(record, key))).collect()
}

/// A field in one spelling for every release, or "" if it is not set.
fn shown(record: &Record, key: &str) -> String {
    let value = record.get(key).map_or("", String::as_str);
    match key {
        _ if ["(null)", "N/A"].contains(&value) => String::new(),
        "OverSubscribe"
            if record
                .get("Exclusive")
                .is_some_and(|kind| !["NO", "NODE"].contains(&&**kind)) =>
        {
            record["Exclusive"].clone()
        }
        "ReqNodeList" | "ExcNodeList" => hosts(value),
        "ArrayTaskId" => tasks(value).to_string(),
        // Some releases show the partitions in an order of their own.
        "Partition" => Vec::from_iter(BTreeSet::from_iter(value.split(','))).join(","),
        "MinNodes" => record["NumNodes"].split('-').next().unwrap().to_owned(),
        "MaxNodes" => record["NumNodes"].rsplit('-').next().unwrap().to_owned(),
        _ if key.contains("Tres") => {
            let items = value.split(',').filter(|item| item.starts_with("gres"));
            let counted = |item: &str| match item[5..].replace('=', ":") {
                item if item.contains(':') => item,
                item => item + ":1",
            };
            Vec::from_iter(items.map(counted)).join(",")
        }
        _ => value.to_owned(),
    }
}

fn hosts(list: &str) -> String {
    Vec::from_iter(BTreeSet::from_iter(hostlist::expand(list).unwrap())).join(",")
}

fn tasks(ids: &str) -> usize {
    let ids = ids.split('%').next().unwrap();
    hostlist::expand(&format!("[{ids}]")).map_or(0, |ids| ids.len())
}

/// The fields of `scontrol show job` that the options decide.
fn expected(o: &Options) -> Vec<(&'static str, String)> {
    fn text(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    let or = |value: Option<u32>, unset: &str| text(value).unwrap_or(unset.to_owned());
    let or_unset = |value: Option<String>| Some(value.unwrap_or_default());
    let clock = |seconds: u32| {
        let clock = format!(
            "{:02}:{:02}:{:02}",
            seconds / 3600 % 24,
            seconds / 60 % 60,
            seconds % 60
        );
        match seconds / 86_400 {
            0 => clock,
            days => format!("{days}-{clock}"),
        }
    };
    let limit = |limit| match limit {
        TimeLimit::Minutes(minutes) => clock(minutes * 60),
        TimeLimit::Unlimited => "UNLIMITED".to_owned(),
    };
    let memory = |mib: u64| match mib % 1024 {
        0 => format!("{}G", mib / 1024),
        _ => format!("{mib}M"),
    };
    let gres = |list: &[Gres]| {
        let one =
            |gres: &Gres| format!("{}:{}:{}", gres.name, gres.model, gres.count).replace("::", ":");
        Some(Vec::from_iter(list.iter().map(one)).join(","))
    };
    let date = |when: &When| {
        let now = jiff::ZonedDateTime::now();
        let time = jiff::Timestamp::from_second(when.unix_time(&now).unwrap()).unwrap();
        time.to_zoned_datetime(now.time_zone().clone())
            .datetime()
            .to_string()
    };
    let sharing = match o.exclusive {
        Some(Exclusive::Node) => Some("NO".to_owned()),
        Some(other) => Some(other.to_string().to_uppercase()),
        None => o.oversubscribe.then(|| "YES".to_owned()),
    };
    let partitions = Vec::from_iter(BTreeSet::from_iter(o.partitions.clone())).join(",");
    let per_node = [&o.gpus_per_node[..], &o.gres].concat();
    let layout = [o.cores_per_socket, o.threads()].map(|n| or(n, "*"));
    let spread = [o.ntasks_per_socket, o.ntasks_per_core].map(|n| or(n, "*"));
    let fields = [
        (
            "Partition",
            Some(if partitions.is_empty() {
                "main".to_owned()
            } else {
                partitions
            }),
        ),
        ("Account", or_unset(o.account.clone())),
        ("MinNodes", text(o.node_range().map(|(min, _)| min))),
        ("MaxNodes", text(o.node_range().and_then(|(_, max)| max))),
        ("NumTasks", text(o.ntasks)),
        ("CPUs/Task", text(o.cpus_per_task)),
        ("MinCPUsNode", text(o.mincpus)),
        ("Socks/Node", Some(or(o.sockets_per_node, "*"))),
        ("ReqB:S:C:T", Some(format!("0:0:{}", layout.join(":")))),
        (
            "NtasksPerN:B:S:C",
            Some(format!(
                "{}:0:{}",
                or(o.ntasks_per_node, "0"),
                spread.join(":")
            )),
        ),
        ("MinMemoryNode", o.mem.map(memory)),
        ("MinMemoryCPU", o.mem_per_cpu.map(memory)),
        ("MinTmpDiskNode", o.tmp.map(memory)),
        ("MemPerTres", o.mem_per_gpu.map(|mib| format!("gpu:{mib}"))),
        (
            "CpusPerTres",
            o.cpus_per_gpu.map(|cpus| format!("gpu:{cpus}")),
        ),
        ("TresPerNode", gres(&per_node)),
        ("TresPerJob", gres(&o.gpus)),
        ("TresPerTask", gres(&o.gpus_per_task)),
        ("TresPerSocket", gres(&o.gpus_per_socket)),
        ("Features", or_unset(o.constraint.clone())),
        ("Prefer", or_unset(o.prefer.clone())),
        ("ReqNodeList", or_unset(o.nodelist.as_deref().map(hosts))),
        ("ExcNodeList", or_unset(o.exclude.as_deref().map(hosts))),
        ("OverSubscribe", sharing),
        ("Contiguous", text(Some(u8::from(o.contiguous)))),
        (
            "Switches",
            o.switches
                .map(|s| format!("{}@{}", s.count, clock(s.wait_seconds.unwrap()))),
        ),
        ("TimeLimit", o.time.map(limit)),
        ("TimeMin", or_unset(o.time_min.map(limit))),
        ("Licenses", or_unset(o.licenses.clone())),
        (
            "ArrayTaskId",
            text(o.array.as_ref().map(|array| array.tasks())),
        ),
        (
            "ArrayTaskThrottle",
            text(o.array.as_ref().and_then(|array| array.at_once)),
        ),
        ("EligibleTime", o.begin.as_ref().map(date)),
        ("Deadline", or_unset(o.deadline.as_ref().map(date))),
        (
            "Dependency",
            or_unset(o.dependency.as_ref().map(|on| format!("{on}(unfulfilled)"))),
        ),
        ("Nice", text(o.nice.or(Some(0)))),
    ];
    fields
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}
