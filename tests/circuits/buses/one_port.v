// One memory port for reads and writes. Each channel has a fair turn. FIXED=0: any read beats any write.
module one_port #(parameter FIXED = 0) (input clk, rst, input [1:0] s_awvalid, s_arvalid, output [1:0] s_awready, s_arready);
  reg writer, reader, wrote;
  wire writes = |s_awvalid && !(|s_arvalid && (!FIXED || wrote));
  assign s_awready = !writes ? 0 : &s_awvalid ? 2'b1 << writer : s_awvalid;
  assign s_arready = writes ? 0 : &s_arvalid ? 2'b1 << reader : s_arvalid;
  always @(posedge clk) if (rst) {writer, reader, wrote} <= 0; else begin
    if (|s_awready) {writer, wrote} <= {s_awready[0], 1'b1};
    if (|s_arready) {reader, wrote} <= {s_arready[0], 1'b0};
  end
endmodule
