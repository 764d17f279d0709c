//! Every option that sbatch has, and how it is found by what was typed.

use Takes::{Nothing, Optional};

use super::{Error, Options, Release, shown, values};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Value,
    /// Only in the same word, as in `--exclusive=user`.
    Optional,
    Nothing,
}

pub struct Spec {
    pub name: &'static str,
    letter: Option<char>,
    pub takes: Takes,
    pub role: Role,
    /// Whether the next component of a heterogeneous job has it too.
    pub carries_over: bool,
    since: Release,
    before: Release,
}

pub enum Role {
    Field(Field),
    Unmodelled,
    Other,
}

pub struct Field {
    pub expected: &'static str,
    pub set: fn(&mut Options, &str) -> Option<()>,
    /// The value in the first options, unless the second have the same.
    pub show: fn(&Options, &Options) -> Option<String>,
    pub copy: fn(&mut Options, &Options),
}

macro_rules! field {
    ($name:literal, $field:ident, $syntax:ident) => {
        Spec::new(
            $name,
            Role::Field(Field {
                expected: values::$syntax.expected,
                set: |options, text| {
                    (values::$syntax.read)(text).map(|value| options.$field = value)
                },
                show: |options, base| {
                    (options.$field != base.$field)
                        .then(|| (values::$syntax.write)(&options.$field))
                },
                copy: |options, from| options.$field.clone_from(&from.$field),
            }),
        )
    };
}

static SPECS: &[Spec] = &[
    field!("partition", partitions, NAMES).letter('p'),
    field!("account", account, TEXT).letter('A').carried_over(),
    field!("qos", qos, TEXT).letter('q').carried_over(),
    field!("reservation", reservation, TEXT).carried_over(),
    field!("nodes", nodes, NODES).letter('N'),
    field!("ntasks", ntasks, COUNT).letter('n'),
    field!("ntasks-per-node", ntasks_per_node, COUNT),
    field!("ntasks-per-socket", ntasks_per_socket, COUNT),
    field!("ntasks-per-core", ntasks_per_core, COUNT),
    field!("ntasks-per-gpu", ntasks_per_gpu, COUNT),
    field!("sockets-per-node", sockets_per_node, COUNT),
    field!("cores-per-socket", cores_per_socket, COUNT),
    field!("threads-per-core", threads_per_core, COUNT),
    field!("hint", hint, HINTS),
    field!("cpus-per-task", cpus_per_task, COUNT).letter('c'),
    field!("mincpus", mincpus, COUNT),
    field!("mem", mem, MEMORY).carried_over(),
    field!("mem-per-cpu", mem_per_cpu, MEMORY),
    field!("mem-per-gpu", mem_per_gpu, MEMORY),
    field!("tmp", tmp, MEMORY),
    field!("gres", gres, GRES),
    field!("gpus", gpus, GPUS).letter('G'),
    field!("gpus-per-node", gpus_per_node, GPUS),
    field!("gpus-per-task", gpus_per_task, GPUS),
    field!("gpus-per-socket", gpus_per_socket, GPUS),
    field!("cpus-per-gpu", cpus_per_gpu, COUNT),
    field!("gres-flags", gres_flags, GRES_FLAGS),
    field!("constraint", constraint, TEXT).letter('C'),
    field!("prefer", prefer, TEXT).carried_over(),
    field!("nodelist", nodelist, HOSTS).letter('w'),
    field!("exclude", exclude, HOSTS).letter('x').carried_over(),
    field!("exclusive", exclusive, EXCLUSIVE).takes(Optional),
    field!("oversubscribe", oversubscribe, FLAG)
        .letter('s')
        .takes(Nothing),
    field!("overcommit", overcommit, FLAG)
        .letter('O')
        .takes(Nothing),
    field!("contiguous", contiguous, FLAG).takes(Nothing),
    field!("switches", switches, SWITCHES),
    field!("segment", segment, COUNT).since(24, 5),
    field!("time", time, TIME).letter('t').carried_over(),
    field!("time-min", time_min, TIME).carried_over(),
    field!("licenses", licenses, TEXT).letter('L'),
    field!("array", array, ARRAY).letter('a').carried_over(),
    field!("hold", hold, FLAG)
        .letter('H')
        .takes(Nothing)
        .carried_over(),
    field!("begin", begin, WHEN).letter('b').carried_over(),
    field!("deadline", deadline, WHEN).carried_over(),
    field!("dependency", dependency, TEXT)
        .letter('d')
        .carried_over(),
    field!("nice", nice, NICE).takes(Optional).carried_over(),
    unmodelled("batch"),
    unmodelled("bb"),
    unmodelled("bbf"),
    unmodelled("cluster"),
    unmodelled("cluster-constraint"),
    unmodelled("clusters").letter('M'),
    unmodelled("consolidate-segments")
        .takes(Nothing)
        .since(25, 11),
    unmodelled("core-spec").letter('S'),
    unmodelled("delay-boot"),
    unmodelled("distribution").letter('m'),
    unmodelled("external").takes(Nothing).since(25, 5),
    unmodelled("extra").since(23, 2),
    unmodelled("extra-node-info").letter('B'),
    unmodelled("gid"),
    unmodelled("mcs-label"),
    unmodelled("network"),
    unmodelled("nodefile").letter('F'),
    unmodelled("ntasks-per-tres"),
    unmodelled("priority"),
    unmodelled("reboot").takes(Nothing),
    unmodelled("resources").since(25, 11),
    unmodelled("resv-ports").takes(Optional).since(24, 5),
    unmodelled("spread-job").takes(Nothing),
    unmodelled("spread-segments").takes(Nothing).since(25, 11),
    unmodelled("thread-spec"),
    unmodelled("tres-per-task").since(23, 2),
    unmodelled("uid"),
    unmodelled("use-min-nodes").takes(Nothing),
    unmodelled("wckey"),
    other("acctg-freq"),
    other("autocomplete").since(23, 2),
    other("chdir").letter('D'),
    other("comment"),
    other("container"),
    other("container-id").since(23, 2),
    other("container-type").since(26, 5),
    other("context"),
    other("cpu-freq"),
    other("error").letter('e'),
    other("export"),
    // Slurm 23.11 alone lacks it.
    other("export-file").before(23, 11),
    other("export-file").since(24, 5),
    other("get-user-env").takes(Optional),
    other("gpu-bind"),
    other("gpu-freq"),
    other("help").letter('h').takes(Nothing),
    other("ignore-pbs").takes(Nothing),
    other("input").letter('i'),
    other("job-name").letter('J'),
    other("kill-on-invalid-dep"),
    other("mail-type"),
    other("mail-user"),
    other("mem-bind"),
    other("mem-update").since(26, 5),
    other("no-kill").letter('k').takes(Optional),
    other("no-requeue").takes(Nothing),
    other("oom-kill-step").takes(Optional).since(24, 11),
    other("open-mode"),
    other("output").letter('o'),
    other("parsable").takes(Nothing),
    other("power").before(24, 5),
    other("profile"),
    other("propagate").takes(Optional),
    other("quiet").letter('Q').takes(Nothing),
    other("requeue").takes(Optional),
    other("signal"),
    other("stepmgr").takes(Nothing).since(24, 5),
    other("test-only").takes(Nothing),
    other("tres-bind").since(23, 11),
    other("usage").takes(Nothing),
    other("verbose").letter('v').takes(Nothing),
    other("version").letter('V').takes(Nothing),
    other("wait").letter('W').takes(Nothing),
    other("wait-all-nodes"),
    other("wrap"),
];

pub fn fields() -> impl Iterator<Item = (&'static Spec, &'static Field)> {
    SPECS.iter().filter_map(|spec| match &spec.role {
        Role::Field(field) => Some((spec, field)),
        _ => None,
    })
}

pub fn by_letter(letter: char) -> Result<&'static Spec, Error> {
    let spec = SPECS.iter().find(|spec| spec.letter == Some(letter));
    spec.ok_or_else(|| Error::Unknown(format!("-{letter}")))
}

/// As getopt_long does it: by the whole name, or by a beginning that only one name has.
pub fn by_name(typed: &str, release: Release) -> Result<&'static Spec, Error> {
    // sbatch keeps this former name of `--ntasks-per-node`.
    let is_former = typed.len() > 1 && "tasks-per-node".starts_with(typed);
    let name = if is_former { "ntasks-per-node" } else { typed };
    let begins_so =
        |spec: &&Spec| spec.name.starts_with(name) && (spec.since..spec.before).contains(&release);
    let found = Vec::from_iter(SPECS.iter().filter(begins_so));
    let typed = || format!("--{}", shown(typed));
    match (found.iter().find(|spec| spec.name == name), &found[..]) {
        (Some(spec), _) | (None, [spec]) => Ok(spec),
        (None, []) => Err(Error::Unknown(typed())),
        (None, _) => Err(Error::Ambiguous {
            typed: typed(),
            options: found.iter().map(|spec| spec.name).collect(),
        }),
    }
}

const fn unmodelled(name: &'static str) -> Spec {
    Spec::new(name, Role::Unmodelled)
}

const fn other(name: &'static str) -> Spec {
    Spec::new(name, Role::Other)
}

impl Spec {
    const fn new(name: &'static str, role: Role) -> Self {
        Self {
            name,
            letter: None,
            takes: Takes::Value,
            role,
            carries_over: false,
            since: Release(0, 0),
            before: Release(u32::MAX, 0),
        }
    }

    const fn letter(self, letter: char) -> Self {
        Self {
            letter: Some(letter),
            ..self
        }
    }

    const fn takes(self, takes: Takes) -> Self {
        Self { takes, ..self }
    }

    const fn carried_over(self) -> Self {
        Self {
            carries_over: true,
            ..self
        }
    }

    const fn since(self, year: u32, month: u32) -> Self {
        Self {
            since: Release(year, month),
            ..self
        }
    }

    const fn before(self, year: u32, month: u32) -> Self {
        Self {
            before: Release(year, month),
            ..self
        }
    }
}
