"""Small columns and tables, each after the choices that text.c reads first."""

COLUMNS = [
    "1\n-2\n+3\n-0\n9223372036854775807\n-9223372036854775808\n",
    "0.1\n-1.5e3\n4.9e-324\n1.7976931348623157e308\n9007199254740993\nnan\n-inf\n",
    "3.4028235e38\n1.00000005960464477539062500001\n123456789012345678901234567890\n",
    "1-2.5j\n(1+2e3j)\n2j\n7\n",
    'height\r\n"1"\r\n""\r\n2 # two\r\n\r\n3',
    "about 12\r1\r2\r",
    "1,5\n2,25\n",
    "EUR 1.200,50\n(35 €)\nNA\n−5\n1 000\n",
    "3,1,2",
    "1.0D+00\n1 + 2i\nTrue\n########\n",
    "".join(f"{i * 7919 % 1000 / 8}\n" for i in range(140)),
]

TABLES = [
    "a,b,c\n1,2,3\n4,,6\n7,8.5,9\n",
    "a;b\n1;2,5\n2;1.234\n3;4,75\n",
    "a\tb\t\n1\t2\t\n3\t4\t\n",
    "a|b\nx|1\ny|NA\nTotal|3\n",
    "# a b\n 1  2\n 3  4\n",
    "1,5 2,5\n3,5 4,5\n",
    'A title,,\n\nname,b,c\nunit,m,s\n"x,""y""\nz",1,2\n# note\n,,\nw,3,4\n# end\n',
    "land,2019,2020\nde,1,2\nfr,3,4\n",
    ",0,1\n0,1,2\n1,3,4\n",
    'a,b\n1,pear\n2,"apple"\n3,$10\n4,2024-01-31\n5,\n6,pear\n',
    "a,b\n1,123456789012345678901\n2,-000123456789012345678902\n3,\n",
    'a,b\nx,"$1,200.00"\ny,($35.50)\nTotal,1164.5\n,\nSource: here,\n',
    "a;b\n1;9 kg\n2;10kg\n;19 kg\n",
    'a,b\n1,5-Mar-24\n2,"April 2nd, 2024"\n3,12/25/23\n4,01/02/2024 9:05 PM\n',
    "a,b\n1,2024-03-05T12:00:00.5+02:00\n2,10/Oct/2000:13:55:36 -0700\n",
    "a,b\n1,9:58.5\n2,1:02:03\n",
    "a,b\n1,3.1\n2,3.10\n3,1700000000.123456789\n4,1700000000.123456701\n",
    ",p,p\n,a,b\nk,,\nx,1,2\ny,3,4\n",
    "a,b,c,\nx,V,1,2\n0,1,\n1,5,\n",
    '"a" "b"\n"1" "x" 3\n"2" "y" 4\n',
    'sep=\t\n; note\na\tb\n"x\t1\ny\t2\nz"\t4\n',
    "a,b,c\nx,p,1\nx,q,2\nx,,3\ny,p,4\ny,q,5\ny,\\N,9\n,,12\n",
    "a,b\n1,5 Mai 2024\n2,2024-03-05 10:00 XYZ\n",
    "a,b\n#ff0000,12\n1,#DIV/0!\n",
    "a,b\n" + "".join(f'"r{i}",{i}.5\r\n' for i in range(60)),
]


def trial(file, *, dtype=0, column=0, header=0, table=0):
    return bytes([dtype, column, 0, 0, header, table, 0, 20, 0, 0, *[0][:header]]) + file


def seeds():
    for number, text in enumerate(COLUMNS):
        yield trial(text.encode())
        yield trial(text.encode(), dtype=[5, 11, 10, 12, 2, 6, 1, 11, 3, 13, 10][number])
    for text in TABLES:
        yield trial(text.encode(), table=1)
        yield trial(text.encode(), column=2, header=1)
        yield trial(text.encode(), column=4)
    for encoding in ["utf-8-sig", "latin-1", "utf-16", "utf-32"]:
        yield trial("a;Höhe\n1;2\n3;4\n".encode(encoding), column=5)
        yield trial("a\n1\n2\x1a\x1a".encode(encoding))
    yield trial("\ufeff2\n1\n".encode("utf-16-be"))
