//! Who may enter a partition, and with which QOS.

use slurm_lab::{MAIL, Release};

use crate::answers::limits::accounted;
use crate::answers::scheduler::{ORDINARY_USER, cluster, granted};
use crate::answers::startable::rows_hold;
use crate::expect::expect;
use crate::once;

#[test]
fn every_account_is_listed() {
    let builder = (cluster().nodes("g[1-2] Gres=gpu:4"))
        .partition("main Nodes=ALL Default=YES AllowAccounts=guests,phys");
    let cluster = accounted(builder, "add account phys\nadd user mail Account=phys");
    expect(
        &rows_hold(&cluster, "main gpu 4 2"),
        "slurm_cluster_capacity{resource=gpu,state=available} 8
         slurm_partition_restricted{partition=main,by=accounts} 1
         slurm_partition_restricted 1",
    );
}

#[test]
fn owners_partition() {
    let cluster = (cluster().nodes("g[1-2] Gres=gpu:4"))
        .partition("guest Nodes=ALL Default=YES")
        .partition(&format!("owners Nodes=ALL AllowGroups={ORDINARY_USER}"))
        .start();
    assert!(cluster.as_user(MAIL).try_allocate("-p owners").is_err());
    expect(
        &rows_hold(&cluster, "owners gpu 1 8"),
        "slurm_partition_capacity{partition=owners,resource=gpu,state=available} 8
         slurm_partition_restricted{partition=owners,by=groups} 1
         slurm_partition_restricted{partition=guest} absent",
    );
}

#[test]
fn default_qos_of_accounts() {
    let cluster = accounted(
        cluster().nodes("n[1-3]"),
        "add qos regular MaxTRESPerUser=cpu=8
         add qos special MaxTRESPerUser=cpu=16
         add account phys
         add user mail Account=phys
         modify account guests,phys set QOS=regular,special DefaultQOS=regular",
    );
    cluster.scontrol("create PartitionName=picky Nodes=ALL AllowQos=special");
    rows_hold(&cluster, "main cpu 4 2");
    let page = once(&cluster);
    assert_eq!(granted(&cluster, "-p picky -c4 --qos=special"), 4);
    expect(
        &page,
        "slurm_partition_startable_jobs{partition=picky,resource=cpu,size=4} 4
         slurm_partition_restricted{partition=picky,by=qos} 1",
    );
}

#[test]
fn the_limit_of_the_only_admitted_account_binds_its_ordinary_user() {
    let builder = (cluster().nodes("n[1-3]"))
        .partition("main Nodes=ALL Default=YES")
        .partition("own Nodes=ALL AllowAccounts=guests");
    let cluster = accounted(
        builder,
        "add account phys
         add user mail Account=phys
         modify account guests set GrpTRES=cpu=12",
    );
    let page = rows_hold(&cluster, "own cpu 4 3");
    let open = (0..7).filter(|_| cluster.as_user(MAIL).try_allocate("-c4").is_ok());
    assert_eq!(open.count(), 6);
    expect(
        &page,
        "slurm_partition_startable_jobs{partition=main,resource=cpu,size=4} 6",
    );
}

#[test]
fn allow_accounts_not_enforced() {
    let cluster = (cluster().nodes("n[1-2]").accounting())
        .partition("main Nodes=n1 Default=YES")
        .start();
    cluster.run_lines(
        "sacctmgr",
        "add account phys,chem\nadd user mail Account=chem",
    );
    cluster.restart_clean();
    cluster.allocate("--exclusive");
    cluster.sbatch("-A phys --exclusive");
    let job = cluster.as_user(MAIL).sbatch("--exclusive");
    cluster.scontrol("update PartitionName=main AllowAccounts=phys");
    crate::answers::scheduler::settle(&cluster);
    let page = once(&cluster);
    cluster.run("scancel", "-u root");
    cluster.wait_for_ends();
    crate::answers::scheduler::settle(&cluster);
    let is_enforced = Release::installed() < Release(23, 2);
    assert_eq!(
        cluster.job_state(job),
        if is_enforced { "PENDING" } else { "RUNNING" }
    );
    let (restricted, cause) = if is_enforced {
        ("1", "invalid")
    } else {
        ("absent", "capacity")
    };
    expect(
        &page,
        format!(
            "slurm_partition_restricted{{by=accounts}} {restricted}
             slurm_user_blocked_jobs{{user=mail,cause={cause}}} 1"
        ),
    );
}

#[test]
fn without_slurmdbd_only_older_releases_enforce_a_list_of_accounts() {
    let cluster = (cluster().partition("main Nodes=ALL Default=YES AllowAccounts=phys")).start();
    let is_enforced = Release::installed() < Release(23, 2);
    rows_hold(
        &cluster,
        if is_enforced {
            "main cpu 8 0"
        } else {
            "main cpu 8 2"
        },
    );
}
