#[global_allocator]
static ALLOCATOR: ptxc::Allocator = ptxc::Allocator;

fn main() -> std::process::ExitCode {
    ptxc::main()
}
