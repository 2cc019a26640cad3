// Two AXI-Lite masters. Reads take turns, and of two writes the first always wins. A write needs its data too.
module channels (input aclk, aresetn, input [1:0] s_awvalid, s_wvalid, s_arvalid, input [5:0] s_awprot,
    output [1:0] s_awready, s_wready, s_arready);
  reg second;
  wire [1:0] whole = s_awvalid & s_wvalid;
  assign s_awready = whole & -whole, s_wready = s_awready;
  assign s_arready = &s_arvalid ? 2'b1 << second : s_arvalid;
  always @(posedge aclk) if (!aresetn) second <= 0; else if (|s_arvalid) second <= s_arready[0];
endmodule
