mod real;

use proptest::prelude::*;

use super::*;

const OLDEST: Release = Release(22, 5);
const NEWEST: Release = Release(26, 5);

fn submission(text: &str) -> Submission {
    parse(text, NEWEST).unwrap().submission
}

fn options(text: &str) -> Options {
    submission(text).components.remove(0)
}

#[test]
fn one_request_is_the_same_however_it_is_typed_or_pasted() {
    let expected = Options {
        partitions: vec!["gpu".to_owned()],
        cpus_per_task: Some(4),
        mem: Some(8192),
        time: Some(TimeLimit::Minutes(90)),
        hold: true,
        other: vec![Given {
            name: "job-name",
            value: Some("my job".to_owned()),
        }],
        ..Options::default()
    };
    let script = "#!/bin/bash\n\n# A comment, isn't it\n#SBATCH -p gpu -c4 # four\n##SBATCH -N9\n\
                  #SBATCH\t--mem 8G#eight\n#SBATCH --time=1:30:00 -H\n#SBATCH -J \"my job\"\nsrun it's\n";
    for text in [
        "-p gpu -c 4 --mem=8G -t 90 -H -J 'my job'",
        "sbatch -pgpu -Hc4 --mem 8192 -t89:01 -Jmy\\ job job.sh",
        "$ /usr/bin/sbatch --part gpu --cpus-per-t=4 --mem=8gb \\\r\n  --time=0-1:30 --hol --job=\"my job\" # go",
        "-p cpu -c1\n-p gpu -c4\u{a0}--mem=8388608K\n-t 01:30:00 -H -J 'my job'\n",
        script,
        &format!("\u{feff}{}", script.replace('\n', "\r\n")),
        &format!("\n    {}", script.replace('\n', "\n    ")),
        script.trim_start_matches("#!/bin/bash"),
    ] {
        let parsed = parse(text, NEWEST).unwrap();
        assert_eq!(
            parsed.submission.components,
            std::slice::from_ref(&expected),
            "{text}"
        );
        assert_eq!(parsed.ignored, [], "{text}");
    }
    assert_eq!(
        submission(script).to_args(),
        "--partition=gpu --cpus-per-task=4 --mem=8G --time=01:30:00 --hold --job-name='my job'"
    );
    assert_eq!(submission("").components, [Options::default()]);
}

#[test]
fn what_sbatch_passes_over_is_reported() {
    let ignored = |text| {
        let parsed = parse(text, NEWEST).unwrap();
        assert_eq!(parsed.submission, submission("-c2"));
        Vec::from_iter(
            parsed
                .ignored
                .into_iter()
                .map(|ignored| (ignored.why, ignored.text)),
        )
    };
    assert_eq!(
        ignored("#!/bin/sh\n#SBATCH -c2\n #SBATCH -c3\n#sbatch -c4\nmodule load x\n#SBATCH -c5"),
        [
            (Why::Comment { line: 3 }, "#SBATCH -c3".to_owned()),
            (Why::Comment { line: 4 }, "#sbatch -c4".to_owned()),
            (Why::AfterFirstCommand { line: 6 }, "#SBATCH -c5".to_owned()),
        ]
    );
    assert_eq!(
        ignored("-c2 job.sh -c3"),
        [(Why::AfterScriptName, "-c3".to_owned())]
    );
    assert_eq!(
        parse("-c2 job.sh in", NEWEST).unwrap().script.unwrap(),
        "job.sh"
    );
}

#[test]
fn options_without_a_field_are_kept_apart_by_whether_they_bear_on_scheduling() {
    let options = options("--spread-j -o out -S2 -k");
    let names = |list: &[Given]| Vec::from_iter(list.iter().map(|given| given.name));
    assert_eq!(names(&options.unmodelled), ["spread-job", "core-spec"]);
    assert_eq!(names(&options.other), ["output", "no-kill"]);
}

#[test]
fn an_error_names_its_cause() {
    let components = ": ".repeat(MAX_COMPONENTS);
    for (text, message) in [
        ("--gpu-count=2", "no option --gpu-count"),
        ("-Z", "no option -Z"),
        (
            "--mem-per=1G",
            "--mem-per could be any of --mem-per-cpu, --mem-per-gpu",
        ),
        ("-c", "--cpus-per-task needs a value"),
        ("--hold=yes", "--hold takes no value"),
        (
            "--mem=1.5G",
            "--mem takes a whole number with K, M, G or T, such as 1500M, not \"1.5G\"",
        ),
        ("--mem=99999999999999T", "--mem takes"),
        ("-t 1h", "--time takes"),
        ("-t 99999999-0", "--time takes"),
        ("-N 4-2", "--nodes takes"),
        ("-G 0.5", "--gpus takes"),
        ("-n $N", "not \"$N\""),
        ("-a 1-4000001", "--array takes"),
        ("-a 0-4000000,0-4000000,1", "--array takes"),
        (
            &format!("-x {}[1-65535]", "a".repeat(7900)),
            "--exclude takes",
        ),
        ("-w ./hosts", "--nodelist takes"),
        ("-b 25:00", "--begin takes"),
        (
            "--mem=1G --mem-per-cpu=1G",
            "--mem together with --mem-per-cpu",
        ),
        ("--wrap=true job.sh", "--wrap together with a script"),
        ("–mem 4G", "\"–mem\" is not an option"),
        ("-p gpu mem=4G", "\"mem=4G\" is not an option"),
        ("--nice 10", "\"10\" is not an option"),
        ("#SBATCH --mem = 4G", "not \"=\""),
        ("#SBATCH -N1 : -N2", "\":\" is not an option"),
        ("-J 'my job", "a quote is not closed"),
        ("#SBATCH -J it's", "#SBATCH -J it's"),
        ("-J \u{1b}[2J", "control character"),
        ("#!/bin/sh\n#PBS -l nodes=2", "#PBS"),
        (&components, "more than 128 components"),
        (&"-H ".repeat(30_000), "bytes of options"),
        (&"#SBATCH -H\n".repeat(10_000), "bytes of options"),
        (&"#".repeat(MAX_TEXT_BYTES + 1), "bytes of text"),
    ] {
        let error = parse(text, NEWEST).unwrap_err().to_string();
        assert!(error.contains(message) && error.len() < 500, "{error}");
    }
}

#[test]
fn each_release_has_its_own_options_and_conflicts() {
    for text in [
        "--res=class",
        "--exclusive -s",
        "--gres=gpu:1 --gpus-per-node=1",
    ] {
        assert!(
            parse(text, OLDEST).is_ok() && parse(text, NEWEST).is_err(),
            "{text}"
        );
    }
    assert_eq!(options("--segment=2").segment, Some(2));
    assert_eq!(
        parse("--segment=2", OLDEST),
        Err(Error::Unknown("--segment".to_owned()))
    );
}

#[test]
fn a_time_without_a_day_or_a_year_is_the_next_one() {
    let zone = jiff::tz::TimeZone::fixed(jiff::tz::offset(2));
    let now = jiff::civil::date(2030, 6, 15)
        .at(13, 30, 20, 0)
        .to_zoned_datetime(zone.clone())
        .unwrap();
    for (text, expected) in [
        ("now", "2030-06-15T13:30:20"),
        ("now+90", "2030-06-15T13:31:50"),
        ("NOW + 2 weeks", "2030-06-29T13:30:20"),
        ("13:31", "2030-06-15T13:31"),
        ("13:30:50", "2030-06-16T13:30:50"),
        ("12:05 AM", "2030-06-16T00:05"),
        ("teatime", "2030-06-15T16:00"),
        ("tomorrowT4:00pm", "2030-06-16T16:00"),
        ("06/15", "2031-06-15T00:00"),
        ("070131-08:00", "2031-07-01T08:00"),
        ("2031-02-30", "2031-03-02T00:00"),
    ] {
        let expected = zone
            .to_timestamp(expected.parse().unwrap())
            .unwrap()
            .as_second();
        assert_eq!(
            When::parse(text).unwrap().unix_time(&now),
            Some(expected),
            "{text}"
        );
    }
}

/// An option in its long form, as words. None conflicts with another.
fn any_option() -> impl Strategy<Value = (String, String)> {
    let kinds = [
        (
            "partition|account|constraint|job-name|comment",
            r#"[a-zé0-9 ,:;&|$`!'"\\#*=-]{1,9}"#,
        ),
        (
            "ntasks|mincpus|cpus-per-task|sockets-per-node",
            "[1-9][0-9]{0,3}",
        ),
        ("mem|tmp", "[0-9]{1,5}([kKmMgGtT][bB]?)?"),
        (
            "time|time-min",
            "([0-9]{1,2}-)?[0-9]{1,3}(:[0-9]{1,2}){0,2}|UNLIMITED",
        ),
        ("nodes", "[1-4](-[5-9]k?)?|[1-9],[1-9]|1-[1-9]:[1-3]"),
        (
            "gres",
            "(gpu|nic)(:a100|:1g\\.5gb)?(:[0-9]{1,2}k?)?(,shard:2)?|none",
        ),
        ("gpus|gpus-per-task", "(a100:)?[0-9]"),
        ("nodelist|exclude", r"n\[0[1-4]-1[0-9]\](,gpu1)?"),
        ("array", "[0-9](-[1-9][0-9](:[1-9])?)?(,7)?(%[0-9])?"),
        ("switches", "[1-9](@[0-9]{1,3}(:[0-9]{2})?)?"),
        (
            "begin|deadline",
            r"now\+[0-9]{1,3}(hours)?|1[0-9]:[0-5]0|tomorrow",
        ),
        ("hint", "nomultithread|COMPUTE_BOUND"),
    ];
    let pattern = |pattern| prop::string::string_regex(pattern).unwrap();
    prop::strategy::Union::new(kinds.map(|(names, values)| (pattern(names), pattern(values))))
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_command_line_a_script_and_the_printed_options_agree(
        components in prop::collection::vec(prop::collection::vec(any_option(), 0..8), 1..4),
        line_end in "\r?\n",
    ) {
        let spell = |option: &dyn Fn(&str, &str) -> String, separator: &str| {
            let component = |options: &Vec<(String, String)>| String::from_iter(options.iter().map(|(name, value)| option(name, value)));
            Vec::from_iter(components.iter().map(component)).join(separator)
        };
        let line = spell(&|name, value| format!("--{name} {} ", shlex::try_quote(value).unwrap()), ": ");
        let escaped = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"");
        let script = spell(&|name, value| format!("#SBATCH --{name}=\"{}\" # it's so\n", escaped(value)), "#SBATCH hetjob\n");

        let typed = submission(&line);
        prop_assert_eq!(typed.components.len(), components.len());
        prop_assert_eq!(&submission(&format!("#!/bin/sh\n{script}true\n").replace('\n', &line_end)), &typed);
        prop_assert_eq!(&submission(&typed.to_args()), &typed);
    }

    #[test]
    fn noise_is_refused_or_printed_faithfully(
        text in r#"(#SBATCH |-[a-zA-Z]|--(mem|gres|exc|ni|sw|be)[a-z]{0,3}=?|[0-9]{1,2}|[ :,%@'"\\\né\[\]-]){0,12}"#,
    ) {
        if let Ok(parsed) = parse(&text, NEWEST) {
            prop_assert_eq!(submission(&parsed.submission.to_args()), parsed.submission);
        }
    }
}
