fn main() -> std::process::ExitCode {
    ptxc::main()
}
