//! A design with two handshakes gets no verdict for the wrong one.

use serde_json::json;

use crate::buses::audit;

#[test]
fn an_error_that_a_sampled_run_meets_comes_with_a_run_from_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("full.ptx");
    let text = "model full; processes 2; input req[proc], take; output grant[proc];
        process p { var taken: 0..3 = 0; when take -> { taken' = taken + 1; } }";
    std::fs::write(&file, text).unwrap();
    let run = audit(&file.display().to_string());
    assert!(run.exit == 2 && run.stderr.contains("E0405") && run.stderr.contains("in step 4"), "{}", run.stderr);
}

#[test]
fn a_second_handshake_of_a_model_is_not_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("two.ptx");
    for (output, emit, assumed) in [
        ("served[proc]", "served[p]", "true"),
        ("served: proc?", "served = p", "true"),
        ("served[proc]", "served[p]", "count(p in proc: pending[p]) <= 2 && exists(p in proc: cfg_valid[p])"),
    ] {
        let text = format!(
            "model two; processes 3; input cfg_valid[proc], pending[proc]; output cfg_ready[proc], {output};
             assume {assumed};
             process both {{
               var slot: proc = uniform(p in proc);
               otherwise -> {{
                 slot' = next(slot);
                 emit cfg_ready[slot];
                 for p in proc where pending[p] && !exists(q in proc: pending[q] && id(q) < id(p)) {{ emit {emit}; }}
               }}
             }}"
        );
        std::fs::write(&file, text).unwrap();
        let (run, flags) = (audit(&file.display().to_string()), "--request pending --grant served");
        assert!(run.exit == 2 && run.stderr.contains(flags), "{}{}", run.stdout, run.stderr);
        assert_eq!(audit(&format!("{} {flags} --json", file.display())).json()["ports"][2]["starves"], json!(true));
    }
}

mod circuits {
    use super::*;
    use crate::support::ptxc;

    /// A fair arbiter between the first two ports, and this logic for the other two.
    fn beside_a_fair_arbiter(file: &std::path::Path, [request, grant, input, output]: [&str; 4], logic: &str) {
        let width = if output.ends_with("_id") { 2 } else { 3 };
        let text = format!(
            "module two(input clk, rst, input [2:0] {request}, {input}, output [2:0] {grant}, output [{width}-1:0] {output});
               reg [2:0] slot;
               always @(posedge clk) slot <= rst ? 3'd1 : {{slot[1:0], slot[2]}};
               assign {grant} = slot & {request}, {output} = {logic};
             endmodule"
        );
        std::fs::write(file, text).unwrap();
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_second_handshake_is_not_passed_over() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("two.v");
        for (names, logic) in [
            (["instr_req", "instr_gnt", "data_req", "data_gnt"], "data_req & -data_req"),
            (["bvalid", "bready", "data_req", "data_gnt"], "data_req & 3'b011"),
            (["rvalid", "rready", "arreq", "argnt"], "arreq & -arreq"),
            (["cmd_valid", "cmd_ready", "pending", "served"], "pending & slot & 3'b011"),
            (["data_req", "data_gnt", "data_ask", "data_taken"], "data_ask & -data_ask"),
            (["cfg_valid", "cfg_ready", "addr_pending", "addr_taken"], "addr_pending & -addr_pending"),
            (["req", "gnt", "wreq", "wack"], "wreq & -wreq"),
            (["req", "gnt", "dma_req", "dma_sel"], "dma_req & -dma_req"),
            (["cfg_valid", "cfg_ready", "pending", "owner_id"], "pending[0] ? 0 : pending[1] ? 1 : 2"),
            (["v_i", "yumi_o", "pending", "served"], "pending & -pending"),
        ] {
            beside_a_fair_arbiter(&file, names, logic);
            let run = audit(&file.display().to_string());
            let flag = if names[3].ends_with("_id") { "index" } else { "grant" };
            let flags = format!("--request {} --{flag} {}", names[2], names[3]);
            assert!(run.exit == 2 && run.stderr.contains(&flags), "{names:?}: {}{}", run.stdout, run.stderr);
            let report = audit(&format!("{} {flags} --json", file.display())).json();
            assert_eq!(report["ports"][2]["wait"], json!(null), "{names:?}");
            let check = ptxc(&["check", &file.display().to_string(), "--group", "Ck", "--start", "steady"]);
            assert_ne!(check.exit, 0, "{names:?}: {}", check.stdout);
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_side_channel_does_not_take_the_verdict() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("two.v");
        let (path, stalls) = (file.display().to_string(), "~(ask & -ask)");
        for [valid, ready] in [["cfgvalid", "cfgready"], ["data_req", "data_gnt"], ["cfg_valid", "cfg_ready"]] {
            for (output, logic) in [("stall", stalls), ("won_n", stalls), ("chosen_id", "ask[0] ? 1 : ask[1] ? 2 : 3")]
            {
                beside_a_fair_arbiter(&file, [valid, ready, "ask", output], logic);
                assert_eq!(audit(&path).exit, 2, "{valid} {output}");
                assert_ne!(ptxc(&["check", &path, "--group", "Ck", "--start", "steady"]).exit, 0, "{valid} {output}");
            }
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn what_follows_the_grants_or_serves_all_at_once_is_no_second_handshake() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("two.v");
        for (names, logic) in [
            (["hdr_valid", "hdr_ready", "payload_valid", "payload_ready"], "hdr_ready & payload_valid"),
            (["s_valid", "s_ready", "irq", "irq_out"], "irq"),
            (["s_valid", "s_ready", "tag", "tag_id"], "^tag"),
            (["s_valid", "s_ready", "done", "done_seen"], "done & 3'b001"),
            (["req", "gnt", "irq", "irq_id"], "irq[0] ? 0 : irq[1] ? 1 : 2"),
        ] {
            beside_a_fair_arbiter(&file, names, logic);
            assert_eq!(audit(&format!("{} --json", file.display())).json()["findings"], json!([]), "{names:?}");
        }
    }
}
