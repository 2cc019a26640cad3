// Two ports send packets to two outputs, each of which holds one beat. With `LOSS`, the second output drops a beat.
module crossbar #(parameter LOSS = 0, SWAPPED = 0) (input clk, rst, input [1:0] s_valid, s_last, s_dest,
    output [1:0] s_ready, output reg [1:0] m_valid, input [1:0] m_ready);
  reg [1:0] owner, locked;
  wire [1:0] takes;
  for (genvar o = 0; o < 2; o = o + 1) begin : out
    wire [1:0] wants = s_valid & (o != SWAPPED ? s_dest : ~s_dest);
    wire choice = locked[o] || !wants[!owner[o]] ? owner[o] : !owner[o];
    assign takes[o] = wants[choice] && (!m_valid[o] || LOSS && o);
    wire [1:0] gnt = takes[o] << choice;
    always @(posedge clk)
      if (rst) {owner[o], locked[o], m_valid[o]} <= 0;
      else if (takes[o]) {owner[o], locked[o], m_valid[o]} <= {choice, !s_last[choice], 1'b1};
      else if (m_ready[o]) m_valid[o] <= 0;
  end
  assign s_ready = out[0].gnt | out[1].gnt;
endmodule
