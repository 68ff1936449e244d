package main

import "encoding/json"

type incoming struct {
	ID       int
	Name     string `json:"USERNAME"`
	Absent   string `json:"absent"`
	Coupon   string `json:"coupon,omitempty"`
	Owner    person
}

type person struct{ Mail, Phone string }

func decoded(body []byte) (in incoming) {
	json.Unmarshal(body, &in)
	return
}

func loose(body []byte) map[string]interface{} {
	var in map[string]interface{}
	json.Unmarshal(body, &in)
	return in
}

var readers = map[string]func([]byte) interface{}{
	"id":       func(body []byte) interface{} { return decoded(body).ID },
	"userName": func(body []byte) interface{} { return decoded(body).Name },
	"absent":   func(body []byte) interface{} { return decoded(body).Absent },
	"mail":     func(body []byte) interface{} { return decoded(body).Owner.Mail },
	"Phone":    func(body []byte) interface{} { return decoded(body).Owner.Phone },
	"buyer":    func(body []byte) interface{} { return loose(body)["buyer"].(string) },
	"Lines":    func(body []byte) interface{} { return loose(body)["Lines"] },
	"gift": func(body []byte) interface{} {
		if gift, ok := loose(body)["gift"]; ok {
			return gift
		}
		return "guarded"
	},
}

type outgoing struct {
	ID     int
	Name   string `json:"user_name"`
	Note   string `json:"note,omitempty"`
	Secret string `json:"-"`
	Extra  string `json:"extra,omitempty"`
	gone   int
}

func write(note string) []byte {
	body, _ := json.Marshal(&outgoing{ID: 1, Note: note, Extra: "always"})
	return body
}
