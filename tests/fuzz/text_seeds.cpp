#include "base/encoding.hpp"
#include "fuzz/seeds.hpp"

namespace firth::fuzz {
namespace {

std::string as_utf16(std::string_view text) {
  return "\xFF\xFE" + encode_text(text, "UTF-16LE");
}

}  // namespace

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long seed takes two lines.
std::vector<std::string> csv_seeds() {
  return {"1.5,2\n-3,4e-2\n5,\n7,NaN\n",
          "Subject 1\r\n\r\nTime;Fz (\u00B5V);Trigger\r\nms;uV;\r\n0;1,5;0\r\n4;-2,25;1\r\n8;;0\r\n"
          "100;1.003,5;0\r\n104;2;0\r\n;;\r\nEnd\r\n",
          as_utf16("t [s]\t\"=a\n\"\"b\"\"\"\tnote\n0.000\t1\t\n0.004\t\u22122\t@x\n0.008\t3\t\n"),
          "\xEF\xBB\xBFsep=|\n|0|1\n0|0.5|1\n1|0.25|2\n2|1|3\n",
          "# time a\n0.00  1.5\n0.01 -2\n% note\n0.02  3\n",
          "when,x\r2020-01-01 23:59:59.5,1\r2020-01-02 00:00:00.0,2\r2020-01-02 00:00:00.5,3\r",
          "Interval=\t0.5 s\nChannelTitle=\tFlow\nRange=\t2 V\n0\t1.5\t#* go\n0.5\t2\n1\t3\n"
          "Interval=\t0.5 s\nChannelTitle=\tFlow\nRange=\t2 V\n0\t4\n0.5\t5\n1\t6\n",
          "X[s],a,X[s],b\n,100 Hz,,50 Hz\n0,1.5,0,7\n0.01,2,0.02,8\n0.02,3,,\n0.03,4,,\n",
          "a.acq\n10 msec/sample\n2 "
          "channels\nEMG\nmV\nGo\nV\nsec,CH1,CH2\n,4,4\n0,1.5,0\n0.01,2,5\n0.02,3,0\n",
          "# {\"column\": [\"nSeq\", \"I1\", \"A1\"], \"sampling rate\": "
          "100}\n14\t0\t5\n15\t1\t6\n0\t1\t7\n2\t0\t8\n",
          "time,segment,x,marker\n0,0,1.5,\n0.005,,,blink\n0.01,0,2,cue\n0.02,1,3,7\n0.03,1,4,\n",
          "x\n0,5\n\"\"\n-0,05\n"};
}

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
      "radix=10;\ncoefdata=-0.25,0.5;\n"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace firth::fuzz
