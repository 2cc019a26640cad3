// The requester with the highest level wins, and a round robin breaks ties.
module compared #(parameter N = 3, W = 16) (input clk, rst, input [N-1:0] req, input [N*W-1:0] level, output reg [N-1:0] gnt);
  reg [N-1:0] later, highest;
  reg [W-1:0] best;
  integer n;
  always @* begin
    best = 0;
    for (n = 0; n < N; n = n + 1) if (req[n] && level[n*W +: W] > best) best = level[n*W +: W];
    for (n = 0; n < N; n = n + 1) highest[n] = req[n] && level[n*W +: W] == best;
    gnt = highest & later ? highest & later : highest;
    gnt = gnt & -gnt;
  end
  always @(posedge clk) if (rst) later <= 0; else if (gnt) later <= ~(gnt | gnt - 1'b1);
endmodule
