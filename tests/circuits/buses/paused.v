// A multiplexer of packets. Unless it is `FIXED`, it dies if the owner pauses while the other port asks.
module paused #(parameter FIXED = 0) (input clk, rst, input [1:0] req, last, output [1:0] gnt);
  reg owner, locked, dead;
  wire choice = locked || !req[!owner] ? owner : !owner;
  assign gnt = (req[choice] && !dead) << choice;
  always @(posedge clk)
    if (rst) {owner, locked, dead} <= 0;
    else if (|gnt) {owner, locked} <= {choice, !last[choice]};
    else if (!FIXED && locked && |req) dead <= 1;
endmodule
