const TABLE = "things";
exports.LIST = ["c_first", "c_second"];
exports.from = (columns) => `SELECT ${columns} FROM ${TABLE}`;
