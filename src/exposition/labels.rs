//! Which values of `PrivateData` hide what each label names. A family carries the private data of
//! all its labels, so a new family is withheld without further ado.

use crate::model::privacy::PrivateData;

/// `None` for a label that nobody has decided on. A test refuses it, and its family is withheld.
pub fn hidden_by(label: &str) -> Option<PrivateData> {
    Some(match label {
        "job_id" | "job_name" | "job_state" | "job_state_reason" | "array_job_id"
        | "array_task_id" | "slurm_partition" | "standard_output" | "standard_error"
        | "submit_time" | "start_time" | "end_time" | "finished_time" | "user_mail" => {
            PrivateData::JOBS
        }
        // A sum by owner tells whose the jobs are.
        "user" | "user_id" | "user_name" | "username" => {
            PrivateData::JOBS | PrivateData::USAGE | PrivateData::USERS
        }
        "account" | "parent" => PrivateData::JOBS | PrivateData::USAGE | PrivateData::ACCOUNTS,
        "node" | "node_name" | "nodes" | "like" | "address" | "instance_id" | "comment" => {
            PrivateData::NODES
        }
        "partition" => PrivateData::PARTITIONS,
        "reservation" | "reservation_name" => PrivateData::RESERVATIONS,
        "users" => PrivateData::RESERVATIONS | PrivateData::USERS,
        // Slurm shows anybody the QOS, the licences and its own configuration.
        "qos" | "license" | "name" | "cluster_name" | "host" => PrivateData::NONE,
        // Kinds of hardware.
        "node_class" | "resource" | "model" | "gpu" | "gres_type" | "feature"
        | "active_feature_set" => PrivateData::NONE,
        // Slurm's words and ours.
        "binary" | "by" | "cause" | "collector" | "data" | "default" | "event" | "factor"
        | "family" | "flags" | "health" | "hidden" | "is_unavailable" | "kind" | "limit"
        | "maintenance" | "message_type" | "operation" | "range" | "reason" | "role"
        | "scheduler" | "size" | "slurm_version" | "source" | "state" | "status" | "type"
        | "version" => PrivateData::NONE,
        _ if label.starts_with("state_") => PrivateData::NONE,
        _ => return None,
    })
}
