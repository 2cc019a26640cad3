// A round robin with the names of AHB. With SKIPS, master 2 is passed over while master 0 asks.
module ahb #(parameter SKIPS = 0) (input HCLK, input HRESETn, input [2:0] HBUSREQ, output [2:0] HGRANT);
  reg [1:0] owner;
  wire [2:0] eligible = HBUSREQ & {!(SKIPS && HBUSREQ[0]), 2'b11};
  wire [1:0] next = (owner + 1) % 3, after = (owner + 2) % 3;
  assign HGRANT = 1 << owner;
  always @(posedge HCLK or negedge HRESETn)
    if (!HRESETn) owner <= 0;
    else owner <= eligible[next] ? next : eligible[after] ? after : owner;
endmodule
