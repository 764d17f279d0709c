fn main() {
    slurm_exporter::run()
}
