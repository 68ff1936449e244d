import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

class Queries extends Names {
  private static final String OWN = Names.from("c_constant");
  private final String column = "c_field";
  private final Connection connection;

  record Pick(String name) {}

  Queries(Connection connection) {
    this.connection = connection;
  }

  private void run(String sql) throws SQLException {
    connection.prepareStatement(sql);
  }

  void plain(boolean flag) throws SQLException {
    run(OWN);
    run(from(column + ", " + INHERITED + ", " + Names.Inner.NESTED));
    run(from("id", "c_overload = 1"));
    String column = "c_local";
    run(from(column + ", " + new Pick("c_record").name()));
    run(String.format("SELECT %2$s, %1$s FROM things LIMIT %3$d", "c_one", "c_two", 1));
    run("""
        SELECT %s, \
        c_block FROM things""".formatted("c_formatted"));
  }

  void built(boolean flag) throws SQLException {
    StringBuilder text = new StringBuilder("SELECT c_builder");
    for (String name : LIST) {
      text.append(", ").append(name);
    }
    run(text.append(" FROM things").toString());
    List<String> tests = new ArrayList<>();
    if (flag) {
      tests.add("c_optional = 1");
    }
    run(tests.isEmpty() ? from("c_empty") : from("id", String.join(" AND ", tests)));
  }

  void chosen(boolean flag) throws SQLException {
    String columns = "id";
    switch (flag ? "both" : "one") {
      case "both":
        columns += ", c_fall";
      case "one":
        columns += ", c_through";
        break;
    }
    run(from(columns));
    run(from(switch ("b") {
      case "a" -> "c_never_rule";
      default -> "c_rule";
    }));
  }
}
