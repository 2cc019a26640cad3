// Symmetric only if element i of every port is taken for the same process, whichever way its array runs.
package shapes;
  typedef logic [1:0] pair_t;
  typedef pair_t [0:2] pairs_t;
endpackage

module arrays #(parameter type T = logic [0:2][1:0]) (
  input  logic            req [3],
  input  logic [2:0][1:0] down,
  input  shapes::pairs_t  up,
  input  T                given,
  input  logic [1:0]      unpacked [1:3],
  output logic [2:0]      gnt
);
  for (genvar i = 0; i < 3; i++) assign gnt[i] = req[i] & down[i][0] & up[i][1] & given[i][0] & unpacked[i + 1][1];
endmodule
