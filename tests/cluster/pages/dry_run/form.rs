//! What people type into the dry run, and who may ask it what.

use serde_json::json;
use slurm_lab::{Browser, Cluster, MAIL};

use super::{dry_run, route};
use crate::answers::scheduler::cluster_with_main_scheduler;
use crate::pages::browser::{PHONE, is_sound, screenshot, shows};
use crate::pages::{api, includes, job};
use crate::watching;

#[test]
fn a_pasted_script_is_its_options_and_bad_input_is_named() {
    let cluster = (Cluster::builder().nodes("n[1-2]"))
        .conf("JobSubmitPlugins=require_timelimit")
        .start();
    let exporter = watching(&cluster);
    let commands = "srun ./step --input \"$HOME/data\" >> log\r\n".repeat(600);
    let script = format!(
        "#!/bin/bash\r\n#SBATCH -N 2 # both\r\n#SBATCH --mem=1g -t5\r\n{commands}#SBATCH -N9\r\n"
    );
    let wanted = json!({
        "verdict": "starts", "partition": "main",
        "resources": dry_run(&exporter, "", "--nodes=2 --mem=1024 --time=5")["resources"],
        "unmodelled": ["~require_timelimit", "~line 604"],
    });
    let answer = dry_run(&exporter, " mail ", &script);
    assert!(includes(&answer, &wanted), "{answer}");
    let memory = json!({"resource": "memory", "model": "", "amount": 2_u64 << 30});
    assert!(
        answer["resources"].as_array().unwrap().contains(&memory),
        "{answer}"
    );

    for (user, args, named) in [
        ("", "--gpu-count=2", "--gpu-count"),
        ("", "--mem=lots", "lots"),
        ("nobody-at-all", "", "nobody-at-all"),
        ("", &"-N1 ".repeat(8001), "32000"),
    ] {
        let (status, answer) = api(&exporter, &route(user, args));
        assert!(
            status == 400 && answer["error"].to_string().contains(named),
            "{answer}"
        );
    }
    for huge in [
        "-n2000000000 -c60000 --mem-per-cpu=8000000T",
        "-N2000000000 --ntasks-per-node=2000000000 -t 20000-0",
        "--gpus=2000000000 --ntasks-per-gpu=2000000000 --mem-per-gpu=8000000T",
        "-w n[1-65535] --array=0-4000000",
        &["-n9999999 --mem=1T"; 128].join(" : "),
    ] {
        assert_eq!(dry_run(&exporter, "", huge)["verdict"], "never", "{huge}");
    }
}

#[test]
fn it_tells_nothing_that_is_private() {
    let cluster = Cluster::builder()
        .nodes("n1")
        .conf("PrivateData=jobs,usage")
        .start();
    let running = cluster.as_user(MAIL).allocate("-c8 -t 60");
    let exporter = watching(&cluster);
    let status = |user, args| api(&exporter, &route(user, args)).0;
    assert_eq!(
        [
            status("mail", ""),
            status("nobody-at-all", ""),
            status("", "-A lab")
        ],
        [403; 3]
    );
    assert_eq!(dry_run(&exporter, "", "")["verdict"], "waits");
    let [known, unknown] = [running, 999].map(|id| {
        let answer = dry_run(&exporter, "", &format!("-d after:{id}"));
        answer["explanation"]
            .to_string()
            .replace(&format!("job {id} "), "")
    });
    assert_eq!(known, unknown);

    for kind in ["nodes", "partitions", "usage"] {
        let cluster = Cluster::builder()
            .nodes("n1")
            .conf(&format!("PrivateData={kind}"))
            .start();
        cluster.allocate("-c4 -t 60");
        let (waiting, exporter) = (cluster.sbatch("-c8"), watching(&cluster));
        let answer = job(
            &exporter,
            waiting,
            json!({"state": "pending", "options": null}),
        );
        let hides_places = kind != "usage";
        assert_eq!(answer["funnel"].is_null(), hides_places);
        for route in ["/api/v1/try?args=", "/try"] {
            assert_eq!(exporter.get(route).status == 403, hides_places);
        }
        assert!(
            !exporter
                .get(&format!("/jobs/{waiting}"))
                .body
                .contains("try?")
        );
    }
}

#[test]
fn the_form_works_on_a_phone() {
    let cluster = cluster_with_main_scheduler()
        .nodes("g[1-3] Gres=gpu:4")
        .nodes("n1")
        .start();
    cluster.scontrol("update NodeName=g3 State=DRAIN Reason=fan");
    cluster.allocate("-N2 --gres=gpu:2 -t 60");
    let waiting = cluster.as_user(MAIL).sbatch("--gres=gpu:4 -t 30");
    let exporter = watching(&cluster);
    job(&exporter, waiting, json!({"reason": "Resources"}));
    let mut browser = Browser::desktop();
    browser.resize(PHONE.0, 900);
    shows(
        &browser.load(&format!("{}/jobs/{waiting}", exporter.url())),
        &["Ask for 2 GPUs, not 4.", "Gres=gpu:2", "In service 2 nodes"],
    );
    is_sound(&mut browser);
    shows(
        &browser.follow("Try this job with other options"),
        &["It would wait"],
    );
    assert_eq!(browser.evaluate("document.forms[1].user.value"), "mail");
    screenshot(&mut browser, "try-phone");
    is_sound(&mut browser);
    shows(&browser.follow("Try it"), &["It would start now"]);

    let typed = "#SBATCH -p '</textarea><i>'\n#SBATCH -N1";
    shows(
        &browser.submit_form(1, typed),
        &["It would never run", "</textarea><i>"],
    );
    is_sound(&mut browser);
    shows(&browser.submit_form(1, "--nodez=2"), &["no option --nodez"]);
    assert_eq!(
        browser.evaluate("document.forms[1].args.value"),
        "--nodez=2"
    );
}
