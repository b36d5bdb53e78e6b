#include "formats/unicode.hpp"
#include "fuzz/seeds.hpp"

namespace firth::fuzz {
namespace {

std::string as_utf16(std::string_view text) {
  return "\xFF\xFE" + formats::to_utf16(text, formats::TextEncoding::utf16_little);
}

}  // namespace

// The content tells the text forms apart, so one target has them all.
std::vector<std::string> taps_seeds() {
  return {
      "# Fs = 1 kHz\ntaps\n0.25\n5e-001\n0.25\n",
      "0,25;0,5;0,25\r\n-0,1;0,2;0,3\r\n",
      as_utf16("index\ttap\r\n0\t0.25\r\n1\t\u22120.5\r\n2\t0.25\r\n"),
      "fs = 250; % Hz\nb = [0.25, 0.5 ...\n 0.25]';\na = 2;\n",
      "array([[0.5, 0.25],\n [0.1, 0.2]])",
      "# name: lab\n# type: scalar struct\n# ndims: 2\n 1 1\n# length: 2\n# name: Num\n"
      "# type: matrix\n# rows: 1\n# columns: 2\n 0.5 0.5\n# name: sos_note\n# type: string\nx\n",
      "% Coefficient Format: Decimal\n% Filter Length : 2\nNumerator:\n 0.5\n-0.5\n",
      "% Coefficient Format: Hexadecimal\nNumerator:\n3fd0000000000000\nbfe0000000000000\n",
      "% Coefficient Format: Binary\n% Arithmetic : fixed\n% Numerator : s4,3 -> [-1 1)\n"
      "Numerator:\n0100\n1110\n",
      "/* Fs: 500 Hz */\n#define N 3\nconst int BL = 3; // \xB3\xA4\n"
      "const real32_T B[N] = {\n 0.25f, 0.5f, 0.25f\n};\n",
      "double NUM[2][2] = {{0.5, 0.5}, {1, 0.5}}, DEN[] = {1};\n",
      "; Fs = 48 kHz\nRadix = 16;\nCoefficient_Width = 16;\nCoefData = 00c5,\nfe2b;\n",
      "radix=2; coefdata=0110 1011;\n",
      "radix=10;\ncoefdata=-0.25\uFF0C0.5;\n"};
}

}  // namespace firth::fuzz
