//! slurmdbd on a private MariaDB.

use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::net::UnixStream;

use nix::unistd::getuid;

use crate::client::Client;
use crate::config::{Config, user_name};
use crate::daemon::Daemon;
use crate::program::{Finished, program};
use crate::site::Site;

pub(crate) struct Accounting {
    pub slurmdbd: Daemon,
    pub mariadb: Daemon,
}

impl Accounting {
    pub fn configure(config: &mut Config, site: &Site) {
        config.set_defaults(&format!(
            "AccountingStorageType=accounting_storage/slurmdbd
             AccountingStorageHost=127.0.0.1
             AccountingStoragePort={}
             AccountingStoragePass={}",
            site.slurmdbd_port.number,
            site.path("munge/socket").display(),
        ));
    }

    /// Starts both daemons and adds the cluster, which must happen before slurmctld starts.
    pub fn start(admin: &Client, cluster_name: &str) -> Self {
        let mariadb = start_mariadb(&admin.site);
        let slurmdbd = start_slurmdbd(admin);
        admin.sacctmgr(["add", "cluster", cluster_name]);
        Self { slurmdbd, mariadb }
    }
}

fn start_mariadb(site: &Site) -> Daemon {
    let data = site.sandbox.folder("mariadb", 0o700);
    let socket = data.join("socket");
    let command = |name| {
        let mut command = site.sandbox.command(program(name));
        command.args([
            "--no-defaults",
            // MariaDB 11.4 would spend seconds on making a certificate.
            "--skip-ssl",
            "--innodb-buffer-pool-size=32M",
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-use-native-aio=0",
            "--loose-innodb-snapshot-isolation=0",
        ]);
        command.args(getuid().is_root().then_some("--user=root"));
        command.arg(format!("--datadir={}", data.display()));
        command.arg(format!("--tmpdir={}", data.display()));
        command
    };
    let mut install = command("mariadb-install-db");
    Finished::run(install.args(["--skip-test-db", "--skip-name-resolve"])).success();

    // slurmdbd would create its database, but the connection that it then retries is unusable with
    // MariaDB 11.8's client library. An empty folder is an empty database.
    site.sandbox.folder("mariadb/slurm_acct_db", 0o700);

    // The folder's mode keeps other users from the socket, so no password is needed.
    let mut command = command("mariadbd");
    command.args(["--skip-networking", "--skip-grant-tables"]);
    command.arg(format!("--socket={}", socket.display()));
    let mariadb = Daemon::new("mariadb", &site.sandbox, command, move || {
        UnixStream::connect(&socket).is_ok()
    });
    mariadb.start();
    mariadb
}

fn start_slurmdbd(admin: &Client) -> Daemon {
    let site = &admin.site;
    let (dir, port) = (site.sandbox.dir().display(), site.slurmdbd_port.number);
    let conf = format!(
        "AuthType=auth/munge
AuthInfo=socket={dir}/munge/socket
CommunicationParameters=NoInAddrAny
DbdHost={host}
DbdAddr=127.0.0.1
DbdPort={port}
SlurmUser={user}
PidFile={dir}/etc0/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=slurm
",
        host = admin.host_name(),
        user = user_name(),
    );
    site.sandbox
        .write_with_mode("etc0/slurmdbd.conf", conf, 0o600);
    let mut command = admin.command("slurmdbd");
    command
        .arg("-D")
        .env("SLURM_CONF", site.path("etc0/slurm.conf"))
        .env("MYSQL_UNIX_PORT", site.path("mariadb/socket"));
    let slurmdbd = Daemon::new("slurmdbd", &site.sandbox, command, move || {
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
    });
    slurmdbd.start();
    slurmdbd
}
