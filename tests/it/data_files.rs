//! Data files as people save them.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::support::{Workspace, assert_has, configured, sql_tool};

const DECLARED: &str = ", columns = { amount = 'integer', spent_on = 'date' }";
const SUMMARY: &str =
    "select employee_id, sum(amount) as total, max(spent_on) as last from t group by 1";

/// The rows that the SQL gives, or the message of the error.
fn query(file: &str, bytes: impl AsRef<[u8]>, options: &str, sql: &str) -> Value {
    let config = format!(
        "[databases.d.tables]\nt = {{ file = '{file}'{options} }}{}",
        sql_tool("q", sql, "")
    );
    let workspace = Workspace::new(&[("toolbooth.toml", &config)]);
    workspace.write(file, bytes);
    let done = workspace.run(&["call", "q"]);
    let result: Value = serde_json::from_str(&done.stdout).expect(&done.stderr);
    result.get("rows").unwrap_or(&result["message"]).clone()
}

fn xlsx(rows: &str, after: &str) -> Vec<u8> {
    let package = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let parts = [
        (
            "_rels/.rels",
            format!(
                r#"<Relationships><Relationship Id="r" Type="{package}/officeDocument" Target="xl/workbook.xml"/></Relationships>"#
            ),
        ),
        (
            "xl/workbook.xml",
            format!(
                r#"<workbook xmlns:r="{package}"><sheets><sheet name="S" sheetId="1" r:id="s"/></sheets></workbook>"#
            ),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            format!(
                r#"<Relationships><Relationship Id="s" Type="{package}/worksheet" Target="worksheets/s.xml"/></Relationships>"#
            ),
        ),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#
                .into(),
        ),
        (
            "xl/worksheets/s.xml",
            format!("<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>"),
        ),
    ];
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A title, a header and one row, then `last`.
fn sheet_rows(last: &str) -> String {
    let text =
        |at: &str, text: &str| format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    format!(
        r#"<row r="1">{}</row><row r="3">{}{}{}</row><row r="4">{}<c r="C4"><v>1200</v></c><c r="D4" s="1"><v>46024</v></c></row><row r="5">{}</row>"#,
        text("B1", "Expenses"),
        text("B3", "Employee ID"),
        text("C3", "Amount"),
        text("D3", "Spent on"),
        text("B4", "00123"),
        last.replace("ID", &text("B5", "00123")),
    )
}

#[test]
fn every_way_of_saving_gives_the_same_answer() {
    let expected = json!([{"employee_id": "00123", "total": 1500, "last": "2026-01-13"}]);
    let clean = "employee_id,amount,spent_on\n00123,1200,2026-01-02\n00123,300,2026-01-13\n";
    let objects = [
        r#"{"employeeId":"00123","amount":1200,"spentOn":"2026-01-02"}"#,
        r#"{"amount":"300","employee_id":"00123","spentOn":"2026/1/13"}"#,
    ];
    for (file, text) in [
        ("t.csv", clean.to_owned()),
        ("t.csv", format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
        ("t.csv", clean.replace('\n', "\r")),
        ("t.csv", format!("sep=;\n{}", clean.replace(',', ";"))),
        ("t.csv", clean.replace("1200", "1.200E+03")),
        ("t.tsv", clean.replace(',', "\t")),
        ("t.csv", clean.replace(',', " , ").replace('\n', ",\n\n,,,\n")),
        ("t.csv", format!("Expenses of January\nExported:,2026-02-01\n\n{clean}")),
        ("t.csv", clean.replace("\n00123,300", "\nemployee_id,amount,spent_on\n00123,300")),
        ("t.csv", "Spent On,EMPLOYEE-ID, Amount \n1/2/2026,00123,\"1,200\"\n1/13/2026,\"00123\",¥300".into()),
        ("t.csv", "EmployeeId;amount;spent_on\n00123;1.200,00 €;02.01.2026\n00123;300,00 €;13.01.2026\n00123;N/A;\n".into()),
        ("t.csv", "employee_id,amount,spent_on\n00123,１２００円,2026年1月2日\n00123,300.0,13 Jan 2026\n".into()),
        ("t.json", format!("\u{feff}[{}]", objects.join(","))),
        ("t.json", format!(r#"{{"exported":"today","rows":[{}]}}"#, objects.join(","))),
        ("t.jsonl", objects.join("\r\n\r\n")),
    ] {
        assert_eq!(query(file, &text, DECLARED, SUMMARY), expected, "{text}");
    }
    let last = r#"ID<c r="C5"><f>100*3</f><v>300</v></c><c r="D5" s="1"><v>46035</v></c>"#;
    assert_eq!(query("t.xlsx", xlsx(&sheet_rows(last), ""), DECLARED, SUMMARY), expected);
    let japanese = encoding_rs::SHIFT_JIS.encode("氏名,金額\n経理部,5\n").0;
    assert_eq!(
        query("t.csv", japanese, ", encoding = 'shift_jis'", "select * from t"),
        json!([{"氏名": "経理部", "金額": 5}])
    );
}

#[test]
fn what_is_ambiguous_or_broken_is_named_with_its_file_and_row() {
    for (rows, options, cause) in [
        (
            "a,1,01/02/2026",
            DECLARED,
            "row 3, column `spent_on`: `01/02/2026` can be read in two ways; set date_order",
        ),
        (
            "a,1,13/01/2026\na,1,01/13/2026",
            DECLARED,
            "`spent_on` has `13/01/2026` in row 3 and `01/13/2026` in row 4",
        ),
        ("a,1,2026-02-30", DECLARED, "row 3, column `spent_on`: `2026-02-30` is not a date"),
        ("a,1.5,", DECLARED, "row 3, column `amount`: `1.5` is not a 64-bit integer"),
        ("a,1.200,", DECLARED, "row 3, column `amount`: `1.200` can be read in two ways"),
        (
            "a,\"1,200\",",
            "",
            "row 3, column `amount`: `1,200` can be read in two ways; set decimal",
        ),
        ("\r\n\r\na,12 kg,", "", "row 5, column `amount`: `12 kg` is not a number"),
        ("a,007,\na,some,\na,more,\na,lots,", "", "row 4, column `amount`: `some` is not a number"),
        ("a,1.23E+11,", DECLARED, "row 3, column `amount`: `1.23E+11` is not a 64-bit integer"),
        ("a,$5,\na,€5,", "", "`amount` has $ in row 3 and € in row 4"),
        ("a,1,200,2026-01-01", "", "row 3 does not fit the header"),
        ("\"a,1,\nb,2,", "", "row 3 opens a quote"),
        ("Total,5,", "", "row 3 looks like a total"),
    ] {
        let text = format!("employee_id,amount,spent_on\na,5,2026-01-01\n{rows}\n");
        assert_has(
            query("t.csv", text, options, SUMMARY).as_str().unwrap(),
            &format!("t.csv: {cause}"),
        );
    }
    let merged = r#"<mergeCells><mergeCell ref="B4:B5"/></mergeCells>"#;
    for (file, bytes, cause) in [
        ("t.csv", b"amount,Amount,x\n1,2,3".to_vec(), "both `amount` and `Amount`"),
        ("t.csv", b"\x90\xb8,a\n".to_vec(), "not valid UTF-8"),
        ("t.json", b"[{\"a\":1},\n{]".to_vec(), "line 2"),
        ("t.json", b"[{\"a\":1},2]".to_vec(), "row 2 is not an object"),
        ("t.xlsx", b"a,b".to_vec(), "not an xlsx"),
        (
            "t.xlsx",
            xlsx(&sheet_rows(r#"ID<c r="C5" t="e"><v>#REF!</v></c>"#), ""),
            "row 5, column `amount`: it is the error #REF!",
        ),
        (
            "t.xlsx",
            xlsx(&sheet_rows(r#"<c r="C5"><v>1</v></c>"#), merged),
            "row 5, column `employee_id`: it is merged",
        ),
    ] {
        assert_has(query(file, bytes, "", SUMMARY), cause);
    }
}

#[test]
fn an_option_settles_what_is_ambiguous() {
    let text = "employee_id,amount,spent_on\na,\"1,200\",01/02/2026";
    for (options, total, last) in [
        ("decimal = '.', date_order = 'mdy'", json!(1200), "2026-01-02"),
        ("decimal = ',', date_order = 'dmy'", json!(1.2), "2026-02-01"),
    ] {
        let rows = query(
            "t.csv",
            text,
            &format!(", columns = {{ spent_on = 'date' }}, {options}"),
            SUMMARY,
        );
        assert_eq!(rows, json!([{"employee_id": "a", "total": total, "last": last}]));
    }
}

#[test]
fn no_way_of_computing_takes_text_for_a_number() {
    let text = "id,amount\na,300\nb,\"1,200.50\"";
    for sql in [
        "select sum(amount) - 300 as n from t",
        "select amount * 1 as n from t where id = 'b'",
        "select amount as n from t where 1000 <= t.amount",
        "select amount as n from t order by n desc limit 1",
        "select max(x) as n from (select amount as x from t)",
    ] {
        assert_eq!(query("t.csv", text, "", sql), json!([{"n": 1200.5}]), "{sql}");
    }
    assert_eq!(
        query("t.csv", "amount\n0.1\n0.2", "", "select sum(amount) as n from t"),
        json!([{"n": 0.3}])
    );
}

#[test]
fn undeclared_columns_lose_nothing() {
    let text = "Zip Code,phone,huge,n,ok,note\n00123,+8190,99999999999999999999,7,TRUE,\"1,200\"\n45678,110,1,,false,N/A";
    let first = json!({"zip_code": "00123", "phone": "+8190", "huge": "99999999999999999999", "n": 7, "ok": true, "note": "1,200"});
    let second = json!({"zip_code": "45678", "phone": "110", "huge": "1", "n": null, "ok": false, "note": "N/A"});
    assert_eq!(
        query("t.csv", text, "", "select * from t order by zip_code"),
        json!([first, second])
    );
    let object = json!({"id": "12", "big": 9_007_199_254_740_991_i64, "tags": ["a", {"b": 1.5}], "ok": true, "none": null, "blank": ""});
    assert_eq!(
        query("t.json", json!([object]).to_string(), "", "select * from t"),
        json!([object])
    );
}

#[test]
fn a_changed_file_is_reloaded_and_a_broken_one_stops_only_its_own_tools() {
    let tools = sql_tool("a", "select sum(n) as n from a", "")
        + &sql_tool("b", "select count(n) as n from b", "");
    let (workspace, server) = configured(
        &format!("[databases.d.tables]\na = 'a.csv'\nb = 'b.json'{tools}"),
        &[("b.json", "[{\"n\":1}]")],
    );
    let total = |tool| server.call(tool, json!({}))["rows"][0]["n"].clone();
    server.try_call("a", json!({})).assert_error(400, -32603, "a.csv: it cannot be read");
    for (text, sum) in [("n\n1\n2", 3), ("n\n1\n5", 6)] {
        workspace.write("a.csv", text);
        assert_eq!(total("a"), sum);
    }
    workspace.write("a.csv", "n\n1\nlots");
    server.try_call("a", json!({})).assert_error(400, -32603, "a.csv: row 3");
    assert_eq!(total("b"), 1);
    workspace.write("a.csv", "n\n4");
    workspace.write("b.json", "[]");
    assert_eq!([total("a"), total("b")], [4, 0]);
}
