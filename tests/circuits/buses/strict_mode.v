// A round robin on a bus called `data`. While `strict` is high, port 0 goes first. With PACKETS, an owner stays to its last beat.
module strict_mode #(parameter PACKETS = 0) (
  input clk, rst, strict, input [1:0] data_req_i, data_last_i, output [1:0] data_gnt_o
);
  reg owner, locked;
  wire other = strict && data_req_i[0] ? 0 : !owner;
  wire choice = locked || !data_req_i[other] ? owner : other;
  assign data_gnt_o = data_req_i[choice] << choice;
  always @(posedge clk)
    if (rst) {owner, locked} <= 0;
    else if (|data_gnt_o) {owner, locked} <= {choice, PACKETS && !data_last_i[choice]};
endmodule

module chip (input clk, rst, input [1:0] ask, output [1:0] answer);
  strict_mode pick (clk, rst, 1'b1, ask, 2'b11, answer);
endmodule
