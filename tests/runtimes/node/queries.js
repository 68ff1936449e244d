const { Pool } = require("pg");
const { LIST, from } = require("./names");

const pool = new Pool();

class Store {
  column = "c_field";
  static PLAIN = "c_static";
  constructor(extra) {
    this.extra = extra;
  }
  load() {
    return pool.query(from(`${this.column}, ${Store.PLAIN}`));
  }
}

class Child extends Store {
  more = () => pool.query(from(this.extra));
}

module.exports = {
  shadowed() {
    const column = "c_outer";
    {
      const column = "c_never_shadow";
      console.assert(column);
    }
    pool.query(from(column));
  },
  hoisted() {
    pool.query(from(later()));
    function later() {
      return "c_hoisted";
    }
  },
  emptyArrayIsTrue() {
    const none = [];
    pool.query(from(none ? "c_truthy" : "c_never_falsy"));
  },
  nullish() {
    const options = { given: "c_given" };
    pool.query(from(options.given ?? "c_never_default"));
    pool.query(from(options.absent ?? "c_default"));
  },
  destructured() {
    const { a, b = "c_fallback", ...rest } = { a: "c_taken", c: "c_rest" };
    const [, second] = ["c_never_first", "c_index"];
    pool.query(from([a, b, rest.c, second].join(", ")));
  },
  fallsThrough(flag) {
    let columns = "id";
    switch (flag ? "both" : "one") {
      case "both":
        columns += ", c_fall";
      case "one":
        columns += ", c_through";
        break;
      case "other":
        columns += ", id";
    }
    pool.query(from(columns));
  },
  mapped() {
    pool.query(from(LIST.map((name) => `things.${name}`).join()));
  },
  closure() {
    let where = "id = 1";
    const and = (test) => {
      where += ` AND ${test}`;
    };
    ["c_each = 1"].forEach((test) => and(test));
    pool.query(`${from("id")} WHERE ${where}`);
  },
  optional(flag) {
    const tests = ["id = 1"];
    if (flag) tests.push("c_optional = 2");
    pool.query({ text: "SELECT id\tFROM things WHERE \x63_escaped = 1 AND " + tests.join(" AND ") });
  },
  async classes() {
    const child = new Child("c_inherited");
    await child.load().then(() => child.more());
  },
};
