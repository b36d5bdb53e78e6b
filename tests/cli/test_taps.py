"""Taps files. The taps that firth read are seen as the response to an impulse."""

import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import io, signal
from support import corpus, filter_file, refused, run

pytestmark = pytest.mark.usefixtures("workspace")

TAPS = [0.125, -0.5, 0.75, 0.0625]
B, A = signal.butter(2, 0.2)
SOS = signal.butter(4, 0.2, output="sos")


def job(taps, length=8, channels=1):
    impulse = np.zeros((length, channels))
    impulse[0] = 1
    np.save("impulse.npy", impulse)
    return ["impulse.npy", "out.npy", "--force", "--taps", taps]


def assert_taps(name, expected, *options, error=1e-14):
    expected = np.atleast_2d(expected).T
    filter_file(*job(name, len(expected) + 4, expected.shape[1]), *options)
    assert np.abs(np.load("out.npy") - np.pad(expected, [(0, 4), (0, 0)])).max() <= error


def assert_recursive(name, expected):
    """`expected` is sections, or a pair of b and a."""
    filter_file(*job(name, 40)[:-2], "--iir", name)
    sections = signal.tf2sos(*expected) if isinstance(expected, tuple) else expected
    response = signal.sosfilt(sections, signal.unit_impulse(40))
    assert np.abs(np.load("out.npy")[:, 0] - response).max() <= 1e-12


def saved(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def listed(values, between=", "):
    return between.join(repr(float(value)) for value in values)


def fcf(body, *comments):
    return "".join(f"% {line}   \r\n" for line in comments) + "\r\n" + body


@pytest.fixture
def matio(workspace):
    io.savemat("probe.mat", {"b": TAPS})
    if b"without FIRTH_WITH_MATIO" in run("filter", *job("probe.mat")).stderr:
        pytest.skip("built without matio")


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("column.txt", 1e-14),
        ("decimal.fcf", 1e-14),
        ("fdacoefs_gbk.h", 1e-13),
        ("hex.fcf", 1e-14),
        ("octave_text.mat", 1e-14),
        ("pasted.m", 1e-14),
        ("row.csv", 1e-14),
        ("save_ascii.txt", 5e-9),
        ("semicolon_decimal_comma.csv", 1e-14),
        ("taps.npy", 1e-14),
    ],
)
def test_ten_forms_of_one_filter(name, error):
    assert_taps(corpus(f"taps/lowpass21/{name}"), signal.firwin(21, 0.2), error=error)


def test_the_public_iir_file_is_refused():
    refused(*job(corpus("taps/iir_refuse.fcf")), saying=["holds an IIR filter", "--iir"])
    assert_recursive(corpus("taps/iir_refuse.fcf"), (B, A))


def test_a_public_coe_file_with_full_width_punctuation_is_refused():
    refused(*job(corpus("taps/test.coe")), saying=["line 2", "plain ';'"])


def test_a_public_coe_file():
    path = corpus("taps/fir_v5.coe")
    words = path.read_text().split("CoefData =")[1].replace(";", "").replace(",", "")
    refused(*job(path), saying="--taps-scale")
    assert_taps(path, np.frombuffer(bytes.fromhex(words), ">i2") / 32768, "--taps-scale", 2**-15)


SAME_TAPS = {
    "column.txt": listed(TAPS, "\n"),
    "spaces.txt": listed(TAPS, "  ") + "\n",
    "tabs.txt": listed(TAPS, "\t") + "\r\n",
    "semicolons.csv": "0,125;-0,5;0,75;0,0625\r\n",
    "decimal_commas.csv": "0,125\r\n-0,5\r\n0,75\r\n0,0625\r\n",
    "comments.txt": "# low-pass\n% second note\n0.125 // first\n\n-0.5\n0.75\n0.0625\n",
    "titled.csv": "My filter,\n\nindex,tap\n0,0.125\n1,-0.5\n2,0.75\n3,0.0625\n",
    "blank_row.csv": 'My filter\n""\ntap\n' + listed(TAPS, "\n"),
    "series.csv": ",0\n0,0.125\n1,-0.5\n2,0.75\n3,0.0625\n",
    "frame.csv": ",0,1,2,3\n0," + listed(TAPS, ","),
    "frame.tsv": "\t0\t1\t2\t3\n0\t" + listed(TAPS, "\t"),
    "no_index.csv": "0,1,2,3\n" + listed(TAPS, ","),
    "centred.csv": "n,h\n-2,0.125\n-1,-0.5\n0,0.75\n1,0.0625\n",
    "remarks.csv": "name,tap,note\n-,-,-\n" + "".join(f"h,{tap},checked\n" for tap in TAPS),
    "index_last.csv": "tap,index\n0.125,0\n-0.5,1\n0.75,2\n0.0625,3\n",
    "two_commas.csv": "0,125, -0,5, 0,75, 0,0625\n",
    "continued.m": "b = [ 0.125 ... % first\n % more\n -0.5 0.75 0.0625 ];",
    "exponents.txt": " 1.25e-001 -5.0E-001 7.5e-001 6.25e-002",
    "utf16.txt": "Koeffizienten \u00e4\r\n0.125\r\n\u22120.5\r\n0.75\r\n0.0625".encode("utf-16"),
    "pasted.m": "b = [ 0.125, -0.5 ...\n  0.75 0.0625 ];\na = 1;",
    "divided.m": "b = [0.25 -1 1.5 0.125]; a = [2 0];",
    "printed.txt": "array([ 0.125 , -0.5   ,\n  0.75  ,  0.0625])",
    "octave.mat": "# name: note\n# type: string\n# elements: 1\n# length: 3\nx=y\n"
    "# name: lab\n# type: scalar struct\n# ndims: 2\n 1 1\n# length: 1\n"
    "# name: kernel\n# type: matrix\n# rows: 1\n# columns: 4\n " + listed(TAPS, " "),
    "decimal.fcf": fcf("Numerator:  \n" + listed(TAPS, "   \n"), "Filter Length : 4", "Numerator:"),
    "single.fcf": fcf(
        "Numerator:\n" + "\n".join(struct.pack(">f", tap).hex() for tap in TAPS),
        "Coefficient Format: Hexadecimal",
    ),
    "fixed.fcf": fcf(
        "Numerator:\n1000\nc000\n6000\n0800\n",
        "Coefficient Format: Hexadecimal",
        "Arithmetic : fixed",
        "Numerator : s16,15 -> [-1 1)",
    ),
    "binary.fcf": fcf(
        "Numerator:\n00010\n11000\n01100\n00001\n",
        "Coefficient Format: Binary",
        "Arithmetic : fixed",
        "Numerator : s5,4 -> [-1 1)",
    ),
    "floats.h": "#define N 4\n// \u8868\n".encode("shift_jis")
    + b"static const float h[N] = { 0.125f, -.5F, /* 9, */ 0.75f,\n 6.25e-2f, };\nint x = 3;",
    "renamed.txt": "const int BL = 4;\nconst real32_T B[4] = {\n" + listed(TAPS) + "\n};",
    "fractions.coe": "radix=16;\r\ncoefdata=" + listed(TAPS) + ";",
}


@pytest.mark.parametrize("name", SAME_TAPS)
def test_text_forms(name):
    assert_taps(saved(name, SAME_TAPS[name]), TAPS)


def test_a_matrix_is_per_channel_taps():
    matrix = np.array([TAPS, TAPS[::-1], np.negative(TAPS)])
    np.savetxt("rows.txt", matrix)
    assert_taps("rows.txt", matrix)
    numbered = "".join(f'"{i + 1}",{listed(row, ",")}\n' for i, row in enumerate(matrix))
    assert_taps(saved("from_r.csv", '"","V1","V2","V3","V4"\n' + numbered), matrix)
    rows = ", ".join(f"{{{listed(row)}}}" for row in matrix)
    assert_taps(saved("rows.h", f"double h[3][4] = {{{rows}}};"), matrix)


FIXED_POINT = {
    "hex.coe": "; note\nRadix = 16;\nCoefficient_Width = 16; note\nCoefData = 0002,\nfff8,000c 1;",
    "narrow.coe": "radix=16; coefficient_width=10; coefdata=002,3f8,00c,001;",
    "binary.coe": "radix=2;\ncoefdata=00010,11000,01100,00001\n;\n",
    "decimal.coe": "Radix = 10;\nCoefData = 2, -8, 12, 1;",
    "words.h": "const int16_T B[4] = {2, -8, 12, 1};",
}


@pytest.mark.parametrize("name", FIXED_POINT)
def test_fixed_point_words_need_a_scale(name):
    refused(*job(saved(name, FIXED_POINT[name])), saying=[name, "--taps-scale"])
    assert_taps(name, TAPS, "--taps-scale", 1 / 16)


IIR = {
    "ba.m": f"b = [{listed(B)}];\na = [{listed(A)}];",
    "suffixed.m": f"b_low = [{listed(B)}];\na_low = [{listed(A)}];",
    "commented.txt": f"# b\n{listed(B)}\n# a\n{listed(A)}\n",
    "rows.csv": f"{listed(B)}\n{listed(A)}\n",
    "labelled.csv": "b,0.3,0.4,0.2\na,1,-0.37,0.19\n",
    "columns.csv": "\n".join(map(listed, zip(B, A, strict=True))),
    "sections.csv": "\n".join(map(listed, SOS)),
    "first_order.csv": listed(signal.butter(1, 0.1, output="sos")[0]),
    "sections.m": "SOS = [" + ";".join(map(listed, SOS)) + "];\nG = [0.5; 1; 1];",
    "headed.csv": "b,a\n" + "\n".join(map(listed, zip(B, A, strict=True))),
    "labels.txt": f"Numerator: {listed(B, ' ')}\nDenominator: {listed(A, ' ')}\n",
    "ba.fcf": f"Numerator:\n{listed(B, ' ')}\nDenominator:\n{listed(A, ' ')}\n",
    "sections.fcf": f"SOS Matrix:\n{listed(SOS[0], ' ')}\n\nScale Values:\n1\n",
    "ba.h": f"const real64_T NUM[3] = {{{listed(B)}}};\nconst real64_T DEN[3] = {{{listed(A)}}};",
    "sections.h": "#define S 2\nconst int NL[S] = {1,3};\n"
    "const real64_T NUM[S][3] = {{0.7,0,0},{1,-2,1}};\nconst int DL[S] = {1,3};\n"
    "const real64_T DEN[S][3] = {{1,0,0},{1,-1.1,0.4}};",
}


HALVED_SOS = SOS * [[0.5, 0.5, 0.5, 1, 1, 1], [1] * 6]
IIR_OTHER_THAN_B_AND_A = {
    "labelled.csv": ([0.3, 0.4, 0.2], [1, -0.37, 0.19]),
    "sections.csv": SOS,
    "first_order.csv": signal.butter(1, 0.1),
    "sections.m": HALVED_SOS,
    "sections.fcf": SOS[:1],
    "sections.h": ([0.7, -1.4, 0.7], [1, -1.1, 0.4]),
}


@pytest.mark.parametrize("name", IIR)
def test_iir_text_is_refused_as_taps_and_run_as_iir(name):
    refused(*job(saved(name, IIR[name])), saying=[name, "holds an IIR filter"])
    assert_recursive(name, IIR_OTHER_THAN_B_AND_A.get(name, (B, A)))


# Each with the line that is wrong.
DAMAGED = {
    "short.fcf": (fcf("Numerator:\n0.5\n0.5\n", "Filter Length : 3"), 5, "Filter Length is 3"),
    "stages.fcf": ("Numerator:\n0.5\nNumerator:\n0.5\n", 3, "one stage"),
    "lattice.fcf": ("Lattice:\n0.5\n0.25\n", 1, "direct-form"),
    "short.h": ("const int BL = 3;\nfloat B[BL] = {0.5, 0.5};", 2, "declared with 3"),
    "open.h": ("/* a\nb */\nfloat B[3] = {0.5, 0.5", 3, "cut off"),
    "hole.h": ("float B[] = {0.5,\n0.5, , 0.5};", 2, "not a decimal number"),
    "wide.coe": ("radix=16; coefficient_width=8;\ncoefdata=01,\n1ff;", 3, "'1ff'"),
    "unsigned.coe": ("radix=16; coefdata=c5,fe2b;", 1, "Coefficient_Width"),
    "open.coe": ("radix=10; coefdata=1,2,", 1, "cut off"),
    "empty.csv": ('tap\n""\n0.5\n', 2, "empty cell"),
    "first_empty.csv": (",0.5,0.25\n0.25,0.5,0.125\n", 1, "empty cell"),
    "empty.tsv": ("0.5\t\t0.25\t0.125\n", 1, "empty cell"),
    "semicolons.csv": ("0,5;;0,25\n", 1, "empty cell"),
    "no_values.csv": ("index,coef\n0,\n1,\n2,\n", 2, "empty"),
    "no_values.tsv": ("index\tcoef\n0\t\n1\t\n2\t\n", 2, "empty"),
    "only_index.csv": ("index\n0\n1\n2\n", 2, "no taps"),
    "last_value.csv": ("index,coef\n0,\n1,\n2,0.5\n", 4, "no cell empty"),
    "counted.txt": ("3\n0.5\n0.25\n0.125\n", 1, "may be the number of taps"),
    "named_0.csv": ("0\n0.25\n0.5\n0.25\n", 1, "write 0.0 if it is a tap"),
    "missing.csv": ("tap\nn/a\n0.5\n", 2, "'n/a' is not a number"),
    "nan.txt": ("0.5\nnan\n", 2, "finite"),
    "error.csv": ("tap\n0.5\n#DIV/0!\n0.5\n", 3, "'#DIV/0!' is not a number"),
    "german_error.csv": ("n;tap\n0;#NV\n1;#NV\n2;#NV\n", 2, "'#NV' is not a number"),
    "percent.csv": ("tap\n25%\n50%\n25%\n", 2, "percentage"),
    "worded.csv": ("tap\nabout 0.5\n0.5\n", 2, "not a number"),
    "full_width.txt": ("tap\n\uff10\uff0e\uff15\n0.5\n", 2, "not a number"),
    "continued.m": ("% low-pass\nb = [0.5 ...\n 0.25 ...\n x];", 4, "'x' is not a number"),
    "unmarked.txt": ("0.5\n0.5\n".encode("utf-16-le"), 1, "--encoding utf-16le"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_doubtful_text_is_refused(name):
    text, line, saying = DAMAGED[name]
    refused(*job(saved(name, text)), saying=[f"{name}: line {line}:", saying])


def test_several_arrays_are_listed():
    source = saved("two.h", "float low[] = {0.5, 0.5}; float high[] = {0.5, -0.5};")
    refused(*job(source), saying="'low' (1 x 2), 'high'")


def test_a_named_encoding():
    assert_taps(saved("wide.txt", listed(TAPS).encode("utf-16-le")), TAPS, "--encoding", "utf-16le")


@pytest.mark.parametrize(
    ("piece", "count", "saying"),
    [("1\n", 5_000_000, "4,194,304"), ("1,", 5_000_000, "4,194,304"), ("a=1\n", 70_000, "65,536")],
)
def test_text_past_the_limits(piece, count, saying):
    refused(*job(saved("taps.txt", piece * count)), saying=saying)


@pytest.mark.parametrize(
    "text",
    [
        "Fs = 500;\nb = [{}];",
        "# sample rate: 0.5 kHz\n{}",
        "#define SAMPLE_RATE 500\nfloat b[] = {{{}}};",
        "/*\n * Fs : 500 Hz\n */\nfloat b[] = {{{}}};",
    ],
)
def test_a_stored_rate_is_checked(text):
    name = saved("taps.txt", text.format(listed(TAPS)))
    assert_taps(name, TAPS, "--rate", 500)
    refused(*job(name), "--rate", 1000, saying=["500 Hz", "1000 Hz"])


def element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def mat_array(kind, lengths, content, name=b""):
    flags = element(6, struct.pack("<II", kind, 0))
    return element(
        14, flags + element(5, struct.pack("<2i", *lengths)) + element(1, name) + content
    )


def saved_mat5(variable, packed):
    if packed:
        body = zlib.compress(variable)
        variable = struct.pack("<II", 15, len(body)) + body
    return saved("taps.mat", b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + variable)


def saved_mat73(fill):
    with h5py.File("taps.mat", "w", userblock_size=512) as file:
        fill(file)
    with Path("taps.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return "taps.mat"


def of_class(member, name):
    member.attrs["MATLAB_class"] = np.array(name, f"S{len(name) + 1}")
    return member


@pytest.mark.usefixtures("matio")
class TestMat:
    @pytest.mark.parametrize(
        "name",
        [
            "testdouble_4.2c_SOL2",
            "testdouble_6.1_SOL2",
            "testdouble_6.5.1_GLNX86",
            "testdouble_7.4_GLNX86",
            "testhdf5_7.4_GLNX86",
        ],
    )
    def test_every_version(self, name):
        assert_taps(corpus(f"mat/{name}.mat"), np.arange(9) * np.pi / 4)

    def test_a_struct_with_its_rate(self):
        path = corpus("taps/ripplefilter.mat")
        kernel = io.loadmat(path, simplify_cells=True)["ripplefilter"]["kernel"]
        for variable in (":ripplefilter.kernel", ":ripplefilter", ""):
            assert_taps(f"{path}{variable}", kernel, "--rate", 1500)
        refused(*job(f"{path}:ripplefilter.kernel"), "--rate", 1000, saying="1500 Hz")

    def test_public_files_with_a_choice(self):
        path = corpus("mat/testmulti_7.4_GLNX86.mat")
        refused(*job(path), saying=["'a' (3 x 5)", "'theta' (1 x 9)"])
        refused(*job(f"{path}:beta"), saying=["no variable 'beta'", "'theta'"])
        assert_taps(f"{path}:theta", np.arange(9) * np.pi / 4)
        assert_taps(f"{path}:a", io.loadmat(path)["a"])
        refused(*job(corpus("mat/testcomplex_7.4_GLNX86.mat")), saying="complex numbers")

    @pytest.mark.parametrize("options", [{"format": "4"}, {}, {"do_compression": True}])
    def test_the_filter_among_other_variables(self, options):
        variables = {"t": np.arange(50.0), "Num": np.float32(TAPS), "N": 3, "note": "low-pass"}
        io.savemat("saved.mat", variables, **options)
        assert_taps("saved.mat", TAPS)
        io.savemat("saved.mat", {"b": TAPS, "a": 1.0}, **options)
        assert_taps("saved.mat", TAPS)
        Path("cut.mat").write_bytes(Path("saved.mat").read_bytes()[:-12])
        refused(*job("cut.mat"), saying="cut.mat")

    @pytest.mark.parametrize("packed", [False, True])
    def test_the_limit_of_depth(self, packed):
        def nested(depth):
            array = mat_array(6, (1, 4), element(9, struct.pack("<4d", *TAPS)))
            for level in range(depth, 0, -1):
                array = mat_array(1, (1, 1), array, b"c" if level == 1 else b"")
            return saved_mat5(array, packed)

        assert_taps(nested(32), TAPS)
        refused(*job(nested(33)), saying="32 deep")

    @pytest.mark.parametrize("packed", [False, True])
    def test_claims_within_a_cell(self, packed):
        for inner, saying in [
            (mat_array(6, (40_000, 40_000), element(9, bytes(8))), "claims 1600000000 values"),
            (mat_array(1, (40_000, 40_000), b""), "100,000 arrays"),
            (struct.pack("<II", 14, 1 << 30), "damaged"),
            (mat_array(4, (1, 4), struct.pack("<II8x", 16, 0x7F00_0000)), "damaged"),
            (mat_array(2, (1, 1), element(5, b"\x20\0\0\0") + element(1, bytes(48))), "damaged"),
        ]:
            refused(*job(saved_mat5(mat_array(1, (1, 1), inner, b"c"), packed)), saying=saying)

    def test_version_7_3_with_a_cell_in_a_struct(self):
        def fill(file):
            taps = of_class(file.create_dataset("#refs#/a", data=np.c_[TAPS]), "double")
            lab = of_class(file.create_group("lab"), "struct")
            of_class(lab.create_dataset("bank", data=[[taps.ref]], dtype=h5py.ref_dtype), "cell")

        assert_taps(saved_mat73(fill), TAPS)

    def test_version_7_3_that_holds_itself(self):
        def fill_struct(file):
            file["lab/lab"] = of_class(file.create_group("lab"), "struct")

        def fill_cell(file):
            cell = of_class(file.create_dataset("c", (1, 1), h5py.ref_dtype), "cell")
            cell[0, 0] = cell.ref

        def fill_claim(file):
            of_class(
                file.create_dataset("c", (40_000, 40_000), h5py.ref_dtype, chunks=True), "cell"
            )

        for fill in (fill_struct, fill_cell, fill_claim):
            refused(
                *job(saved_mat73(fill)), saying="10,000 arrays, or structs and cells more than 32"
            )

    def test_nested_structs_and_cells(self):
        cells = np.array([np.array([1.0, 2.0]), np.array(TAPS)], object)
        io.savemat("bank.mat", {"lab": {"theta": {"h": TAPS, "fs": 200}, "fs": 900}, "bank": cells})
        assert_taps("bank.mat:lab.theta.h", TAPS, "--rate", 200)
        assert_taps("bank.mat:bank{2}", TAPS, "--rate", 900)

    @pytest.mark.parametrize(
        ("variables", "named"),
        [
            ({"b": B, "a": A}, "b"),
            ({"Num": B, "Den": A}, "Num"),
            ({"SOS": SOS, "G": [0.5, 1, 1]}, "G"),
            ({"lab": {"b": B, "a": A}}, "lab.b"),
        ],
    )
    def test_iir_is_refused_even_by_its_numerator(self, variables, named):
        io.savemat("iir.mat", variables)
        for name in ("iir.mat", f"iir.mat:{named}"):
            refused(*job(name), saying="holds an IIR filter")
            assert_recursive(name, HALVED_SOS if "SOS" in variables else (B, A))
