import java.util.List;

class Names {
  static final String TABLE = "things";
  static final List<String> LIST = List.of("c_first", "c_second");
  static final String INHERITED = "c_inherited";

  interface Inner {
    String NESTED = "c_nested";
  }

  static String from(String columns) {
    return "SELECT " + columns + " FROM " + TABLE;
  }

  static String from(String columns, String test) {
    return from(columns) + " WHERE " + test;
  }
}
