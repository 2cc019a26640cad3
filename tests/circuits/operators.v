// Every operator, signed and unsigned, with every kind of register. No result is undefined.
module operators (input clk, input rst, input [2:0] a, input [2:0] b, input clear, output [2:0] gnt, output [127:0] y);
  wire signed [2:0] sa = a, sb = b, odd = b | 3'd1;
  wire [15:0] table_ = 16'hb4e1;
  reg  [7:0] placed;
  reg  [2:0] picked, held = 3'd5, cleared;
  reg  [1:0] words [0:1];
  always @* begin
    placed = 0;
    placed[a[1:0] +: 3] = b;
    case (a) 3'd0: picked = b; 3'd3, 3'd4: picked = ~b; 3'd6: picked = 3'd2; default: picked = a; endcase
  end
  always @(posedge clk) begin
    if (a[0]) held <= b;
    if (rst) begin words[0] <= 0; words[1] <= 1; end else if (b[2]) words[a[1]] <= 2'd2;
  end
  wire wipe = rst | clear;
  always @(posedge clk or posedge wipe) if (wipe) cleared <= 3'd6; else cleared <= {a[2], 2'd0};
  wire signed [4:0] s0 = sa + sb, s1 = sa - sb, s2 = sa * sb, s3 = sa / odd, s4 = sa % odd, s5 = sa >>> b, s6 = sa >> b;
  wire signed [4:0] s7 = sa <<< b, s8 = -sa, s9 = sa ~^ sb;
  wire [4:0] u0 = a + b, u1 = a - b, u2 = a * b, u3 = a / (b | 3'd1), u4 = a % (b | 3'd1), u5 = a << b, u6 = 2 ** a;
  wire [2:0] sliced = table_[sb + 6 +: 3];
  assign gnt = held ^ cleared;
  assign y = {s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, u0, u1, u2, u3, u4, u5, u6, placed, picked, sliced, words[b[0]],
              sa < sb, sa <= sb, sa > sb, sa >= sb, a < b, a >= b, a == b, a != b, &a, |a, ^a, ~^a, !a, a && b, a || b};
endmodule
