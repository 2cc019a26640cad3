// Three Wishbone masters, each with a buffer, and two slaves at the addresses 0 and 2 of 0 to 3.
// A slave stays with a master until its `cyc` falls. FIXED=0: the first master that asks gets it. FIXED=1: the next.
module buffered_cycles #(parameter FIXED = 0, FORGETS = 0) (input clk, rst, input [2:0] m_cyc, m_stb,
    input [5:0] m_adr, output [2:0] m_stall, m_ack, m_err, output [1:0] s_stb, input [1:0] s_stall);
  reg [2:0] full, wants, astray;
  wire [5:0] taken;
  assign m_stall = full, m_ack = taken[2:0] | taken[5:3], m_err = full & astray & m_cyc;
  integer m;
  always @(posedge clk) for (m = 0; m < 3; m = m + 1)
    if (rst || !m_cyc[m] || m_ack[m] || m_err[m] || FORGETS && !m_stb[m]) {full[m], wants[m], astray[m]} <= 0;
    else if (!full[m] && m_stb[m]) {full[m], wants[m], astray[m]} <= {1'b1, m_adr[2 * m +: 2]};
  genvar s;
  for (s = 0; s < 2; s = s + 1) begin : slave
    reg [2:0] owner, later;
    wire [2:0] asks = full & m_cyc & ~astray & (s ? wants : ~wants), first = FIXED && asks & later ? asks & later : asks;
    wire [2:0] next = first & -first;
    assign s_stb[s] = |(owner & asks), taken[3 * s +: 3] = s_stall[s] ? 3'b0 : owner & asks;
    always @(posedge clk)
      if (rst) {owner, later} <= 0;
      else if (|owner) owner <= owner & m_cyc;
      else if (|asks) {owner, later} <= {next, ~(next | next - 3'b1)};
  end
endmodule
