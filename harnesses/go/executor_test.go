// Runs bridge's programs on one version of a Go package, as that package's only test. harnesses/README.md gives the
// protocol. It is written for the oldest language version that a go.mod may name, and its names cannot be the package's.
package subject

import (
	bridgebufio "bufio"
	bridgebytes "bytes"
	bridgejson "encoding/json"
	bridgeerrors "errors"
	bridgefmt "fmt"
	bridgeos "os"
	bridgereflect "reflect"
	bridgeruntime "runtime"
	bridgesort "sort"
	bridgestrconv "strconv"
	bridgestrings "strings"
	bridgetesting "testing"
)

type (
	bridgeWire  = []interface{}
	bridgeValue = bridgereflect.Value
	bridgeType  = bridgereflect.Type
)

// bridgeMissing is the panic of a step that cannot be taken.
type bridgeMissing struct{}

type bridgeRun struct {
	results   [][]bridgeValue
	arguments [][]bridgeValue
}

const (
	bridgeItems = 200
	bridgeDepth = 5
)

var (
	bridgeError     = bridgereflect.TypeOf((*error)(nil)).Elem()
	bridgeBuffer    = bridgereflect.TypeOf(&bridgebytes.Buffer{})
	bridgePackage   = bridgereflect.TypeOf(bridgeRun{}).PkgPath()
	bridgeDescribed = map[string]bool{}
	bridgeNewTypes  = bridgeWire{}
	// The types of the parameters that take an object.
	bridgeWanted = map[string]bridgeType{}
)

func bridgeBase(kind bridgeType) bridgeType {
	for kind.Kind() == bridgereflect.Ptr {
		kind = kind.Elem()
	}
	return kind
}

// bridgeTypeText spells a type as bridge reads it.
func bridgeTypeText(kind bridgeType, depth int) string {
	base := bridgeBase(kind)
	isOwn := base.PkgPath() == bridgePackage
	switch {
	case depth == 0:
		return "_"
	case kind.Kind() == bridgereflect.Interface && kind.NumMethod() == 0:
		return "any"
	case kind.Kind() == bridgereflect.Interface && !isOwn && bridgeBuffer.Implements(kind):
		return "string"
	case kind == bridgeError:
		return "string|null"
	}
	switch base.Kind() {
	case bridgereflect.Bool, bridgereflect.String:
		return base.Kind().String()
	case bridgereflect.Float32, bridgereflect.Float64:
		return "float"
	case bridgereflect.Int, bridgereflect.Int8, bridgereflect.Int16, bridgereflect.Int32, bridgereflect.Int64,
		bridgereflect.Uint, bridgereflect.Uint8, bridgereflect.Uint16, bridgereflect.Uint32, bridgereflect.Uint64:
		// A number with a type of its own is one of the package's constants.
		for _, member := range bridgeMembers() {
			if isOwn && bridgereflect.TypeOf(member) == base {
				return base.Name()
			}
		}
		return bridgefmt.Sprintf("%c%d", base.Kind().String()[0], base.Bits())
	case bridgereflect.Slice, bridgereflect.Array:
		if base.Elem().Kind() == bridgereflect.Uint8 {
			return "bytes"
		}
		return "list<" + bridgeTypeText(base.Elem(), depth-1) + ">|null"
	case bridgereflect.Map:
		return "dict<" + bridgeTypeText(base.Key(), depth-1) + "," + bridgeTypeText(base.Elem(), depth-1) + ">"
	case bridgereflect.Func:
		if base.NumOut() > 0 && base.Out(0) != bridgeError {
			return "Callable<_," + bridgeTypeText(base.Out(0), depth-1) + ">"
		}
		return "Callable"
	}
	if !isOwn && base.Kind() == bridgereflect.Struct {
		// Only its zero value can be made.
		return "undefined"
	}
	bridgeWanted[base.Name()] = kind
	fields := ""
	for index := 0; base.Kind() == bridgereflect.Struct && index < base.NumField(); index++ {
		if base.Field(index).PkgPath != "" {
			return base.Name()
		}
		fields += base.Field(index).Name + "?:" + bridgeTypeText(base.Field(index).Type, depth-1) + ";"
	}
	if fields != "" {
		return base.Name() + "|{" + fields + "}"
	}
	return base.Name()
}

func bridgeMember(action, name string, kind bridgeType) bridgeWire {
	parameters := bridgeWire{}
	for index := 0; action == "call" && index < kind.NumIn(); index++ {
		if kind.IsVariadic() && index == kind.NumIn()-1 {
			item := bridgeWire{"", bridgeTypeText(kind.In(index).Elem(), 3), "optional"}
			parameters = append(parameters, item, item, item)
		} else {
			parameters = append(parameters, bridgeWire{"", bridgeTypeText(kind.In(index), 3), "required"})
		}
	}
	if action == "set" {
		parameters = append(parameters, bridgeWire{"", bridgeTypeText(kind, 3), "required"})
	}
	return bridgeWire{action, name, "", parameters}
}

func bridgeDescribeEntry(name string) {
	names, members := []string{}, bridgeWire{}
	for key := range bridgeMembers() {
		names = append(names, key)
	}
	bridgesort.Strings(names)
	for _, key := range names {
		switch member := bridgeMembers()[key].(type) {
		case bridgeType, nil:
		default:
			if kind := bridgereflect.TypeOf(member); kind.Kind() == bridgereflect.Func {
				members = append(members, bridgeMember("call", key, kind))
			} else {
				members = append(members, bridgeMember("get", key, kind))
			}
		}
	}
	bridgeNewTypes = append(bridgeNewTypes, bridgeWire{"entry " + name, bridgeWire{}, members})
}

// bridgeAddressed gives a struct the methods of its pointer.
func bridgeAddressed(value bridgeValue) bridgeValue {
	if value.Kind() == bridgereflect.Interface && !value.IsNil() {
		value = value.Elem()
	}
	if value.Kind() != bridgereflect.Struct {
		return value
	}
	pointer := bridgereflect.New(value.Type())
	pointer.Elem().Set(value)
	return pointer
}

// bridgeKind names the type of a value of the package's own, and describes it the first time.
func bridgeKind(value bridgeValue) string {
	base := bridgeBase(value.Type())
	if base.PkgPath() != bridgePackage || (value.Kind() == bridgereflect.Ptr && value.IsNil()) {
		return ""
	}
	if !bridgeDescribed[base.Name()] {
		bridgeDescribed[base.Name()] = true
		supertypes, members := []string{}, bridgeWire{}
		for index := 0; index < value.NumMethod(); index++ {
			members = append(members, bridgeMember("call", value.Type().Method(index).Name, value.Method(index).Type()))
		}
		for index := 0; base.Kind() == bridgereflect.Struct && index < base.NumField(); index++ {
			if field := base.Field(index); field.PkgPath == "" && field.Type.Kind() == bridgereflect.Bool {
				members = append(members, bridgeMember("set", field.Name, field.Type))
			} else if field.PkgPath == "" && bridgeBase(field.Type).PkgPath() == bridgePackage {
				members = append(members, bridgeMember("get", field.Name, field.Type))
			}
		}
		for name, wanted := range bridgeWanted {
			if value.Type().AssignableTo(wanted) {
				supertypes = append(supertypes, name)
			}
		}
		bridgeNewTypes = append(bridgeNewTypes, bridgeWire{base.Name(), supertypes, members})
	}
	return base.Name()
}

// bridgeShow gives what a caller can see of a value.
func bridgeShow(value bridgeValue, depth int) (text string) {
	defer func() {
		if recover() != nil {
			text = "a value that cannot be shown"
		}
	}()
	switch value.Kind() {
	case bridgereflect.Invalid:
		return "nil"
	case bridgereflect.Ptr, bridgereflect.Interface, bridgereflect.Slice, bridgereflect.Map, bridgereflect.Func:
		if value.IsNil() {
			return "nil"
		}
	}
	if depth == 0 {
		return "..."
	}
	switch known := value.Interface().(type) {
	case error:
		return bridgefmt.Sprintf("error %q", known.Error())
	case bridgefmt.Stringer:
		return bridgestrconv.Quote(known.String())
	case []byte:
		return bridgefmt.Sprintf("[]byte(%q)", known)
	}
	parts := []string{}
	switch value.Kind() {
	case bridgereflect.Ptr, bridgereflect.Interface:
		return bridgeShow(value.Elem(), depth-1)
	case bridgereflect.String:
		return bridgestrconv.Quote(value.String())
	case bridgereflect.Func, bridgereflect.Chan, bridgereflect.UnsafePointer:
		return "a " + value.Kind().String()
	case bridgereflect.Slice, bridgereflect.Array:
		for index := 0; index < value.Len() && index < bridgeItems; index++ {
			parts = append(parts, bridgeShow(value.Index(index), depth-1))
		}
	case bridgereflect.Map:
		for _, key := range value.MapKeys() {
			parts = append(parts, bridgeShow(key, depth-1)+": "+bridgeShow(value.MapIndex(key), depth-1))
		}
		bridgesort.Strings(parts)
	case bridgereflect.Struct:
		for index := 0; index < value.NumField(); index++ {
			// An embedded field may be how a type gets its methods, and no more.
			if field := value.Type().Field(index); field.PkgPath == "" && !field.Anonymous {
				parts = append(parts, field.Name+": "+bridgeShow(value.Field(index), depth-1))
			}
		}
	default:
		return bridgefmt.Sprint(value.Interface())
	}
	return "{" + bridgestrings.Join(parts, ", ") + "}"
}

func bridgeShowAll(values []bridgeValue) string {
	parts := []string{}
	for _, value := range values {
		parts = append(parts, bridgeShow(value, bridgeDepth))
	}
	return bridgestrings.Join(parts, ", ")
}

// bridgeSpoil overwrites an element of a slice with another, and takes an entry out of a map.
func bridgeSpoil(value bridgeValue) {
	switch {
	case value.Kind() == bridgereflect.Slice && value.Len() > 1:
		value.Index(0).Set(value.Index(value.Len() - 1))
	case value.Kind() == bridgereflect.Slice && value.Len() == 1 && value.Index(0).Kind() == bridgereflect.String:
		value.Index(0).SetString("spoilt")
	case value.Kind() == bridgereflect.Map:
		for _, key := range value.MapKeys() {
			value.SetMapIndex(key, bridgeValue{})
		}
	}
}

func (run *bridgeRun) object(wire bridgeWire) bridgeValue {
	place, _ := bridgestrconv.Atoi(wire[1].(string))
	if len(run.results[place]) == 0 {
		panic(bridgeMissing{})
	}
	return run.results[place][0]
}

// bridgeNatural is the type that a value has where any will do.
func bridgeNatural(wire bridgeWire) bridgeType {
	return bridgereflect.TypeOf(map[string]interface{}{
		"bool": false, "int": 0, "float": 0.0, "text": "", "as": []byte{}, "list": bridgeWire{}, "map": map[string]interface{}{},
	}[wire[0].(string)])
}

// value panics if the wire's value does not fit the type.
func (run *bridgeRun) value(wire bridgeWire, kind bridgeType) bridgeValue {
	tag, value := wire[0].(string), bridgereflect.New(kind).Elem()
	switch {
	case tag == "null" || (tag == "absent" && (kind.Kind() != bridgereflect.Ptr || kind.Elem().PkgPath() == bridgePackage)):
	case tag == "result":
		object := run.object(wire)
		for !object.Type().AssignableTo(kind) && object.Kind() == bridgereflect.Ptr {
			object = object.Elem()
		}
		value.Set(object.Convert(kind))
	case kind.Kind() == bridgereflect.Ptr:
		value.Set(run.value(wire, kind.Elem()).Addr())
	case kind == bridgeError:
		value.Set(bridgereflect.ValueOf(bridgeerrors.New(wire[1].(string))))
	case kind.Kind() == bridgereflect.Interface && kind.NumMethod() == 0:
		value.Set(run.value(wire, bridgeNatural(wire)))
	case kind.Kind() == bridgereflect.Interface:
		value.Set(bridgereflect.ValueOf(bridgebytes.NewBufferString(run.value(wire, bridgereflect.TypeOf("")).String())))
	case kind.Kind() == bridgereflect.Func:
		value.Set(run.callback(wire[2].(bridgeWire), kind))
	case tag == "as":
		return run.value(wire[2].(bridgeWire), kind)
	case tag == "list" || tag == "map":
		run.fill(value, tag, wire[1].(bridgeWire))
	case tag == "text" && (kind.Kind() == bridgereflect.String || kind.Kind() == bridgereflect.Slice):
		value.Set(bridgereflect.ValueOf(wire[1]).Convert(kind))
	case tag == "text":
		value.Set(bridgereflect.ValueOf([]rune(wire[1].(string))[0]).Convert(kind))
	case kind.Kind() == bridgereflect.String || bridgejson.Unmarshal([]byte(wire[1].(string)), value.Addr().Interface()) != nil:
		panic(bridgeMissing{})
	}
	return value
}

func (run *bridgeRun) fill(value bridgeValue, tag string, items bridgeWire) {
	kind := value.Type()
	if kind.Kind() == bridgereflect.Slice {
		value.Set(bridgereflect.MakeSlice(kind, len(items), len(items)))
	} else if kind.Kind() == bridgereflect.Map {
		value.Set(bridgereflect.MakeMap(kind))
	}
	for index, item := range items {
		var place bridgeValue
		wire := item.(bridgeWire)
		switch {
		case kind.Kind() == bridgereflect.Map:
			value.SetMapIndex(run.value(wire[0].(bridgeWire), kind.Key()), run.value(wire[1].(bridgeWire), kind.Elem()))
			continue
		case tag == "map":
			place, wire = value.FieldByName(wire[0].(bridgeWire)[1].(string)), wire[1].(bridgeWire)
		case kind.Kind() == bridgereflect.Struct:
			place = value.Field(index)
		default:
			place = value.Index(index)
		}
		place.Set(run.value(wire, place.Type()))
	}
}

// callback prints its arguments. Without a result of its own, it hands one of them back.
func (run *bridgeRun) callback(result bridgeWire, kind bridgeType) bridgeValue {
	return bridgereflect.MakeFunc(kind, func(arguments []bridgeValue) (results []bridgeValue) {
		bridgefmt.Println("called with", bridgeShowAll(arguments))
		for index := 0; index < kind.NumOut(); index++ {
			value := bridgereflect.Zero(kind.Out(index))
			for _, argument := range arguments {
				if argument.Kind() == value.Kind() && argument.Type().ConvertibleTo(value.Type()) {
					value = argument.Convert(value.Type())
				}
			}
			if index == 0 && result[0] != "absent" {
				value = run.value(result, value.Type())
			}
			results = append(results, value)
		}
		return results
	})
}

// prepare does all that is no code of the package's, and returns the rest.
func (run *bridgeRun) prepare(action string, receiver bridgeWire, name string, listed bridgeWire) func() []bridgeValue {
	place, values := len(run.results)-1, []bridgeWire{}
	for _, argument := range listed {
		values = append(values, argument.(bridgeWire)[1].(bridgeWire))
	}
	var member bridgeValue
	switch {
	case action == "make":
		if !bridgeDescribed[""] {
			bridgeDescribed[""] = true
			bridgeDescribeEntry(receiver[1].(string))
		}
		return func() []bridgeValue { return nil }
	case action == "case":
		number, _ := bridgestrconv.Atoi(values[1][1].(string))
		return bridgeCases()[number]
	case action == "new":
		member = bridgeAddressed(run.value(append(values, bridgeWire{"absent"})[0], bridgeMembers()[name].(bridgeType)))
	case receiver[0] == "entry":
		member = bridgereflect.ValueOf(bridgeMembers()[name])
	case name == "":
		member = run.object(receiver)
	default:
		if member = run.object(receiver).MethodByName(name); !member.IsValid() {
			member = bridgereflect.Indirect(run.object(receiver)).FieldByName(name)
		}
	}
	// This panics for what is absent or private.
	member.Interface()
	if action == "set" {
		member.Set(run.value(values[0], member.Type()))
		return func() []bridgeValue { return nil }
	} else if action != "call" {
		return func() []bridgeValue { return []bridgeValue{member} }
	}
	kind := member.Type()
	if len(values) != kind.NumIn() && !(kind.IsVariadic() && len(values) >= kind.NumIn()-1) {
		panic(bridgeMissing{})
	}
	for index, wire := range values {
		if kind.IsVariadic() && index >= kind.NumIn()-1 {
			run.arguments[place] = append(run.arguments[place], run.value(wire, kind.In(kind.NumIn()-1).Elem()))
		} else {
			run.arguments[place] = append(run.arguments[place], run.value(wire, kind.In(index)))
		}
	}
	return func() []bridgeValue { return member.Call(run.arguments[place]) }
}

func (run *bridgeRun) step(step bridgeWire) (status, text, kind string) {
	action, receiver, name := step[0].(string), step[1].(bridgeWire), step[2].(string)
	run.results, run.arguments = append(run.results, nil), append(run.arguments, nil)
	status = "missing"
	defer func() {
		cause := recover()
		if _, isCrash := cause.(bridgeruntime.Error); isCrash && status != "missing" {
			status, text = "crash", "a panic of the runtime"
		} else if cause != nil && status != "missing" {
			status, text = "error", bridgefmt.Sprint("a panic: ", cause)
		}
	}()
	if action == "spoil" {
		place, _ := bridgestrconv.Atoi(receiver[1].(string))
		for _, value := range map[string][]bridgeValue{"arguments": run.arguments[place], "result": run.results[place]}[name] {
			bridgeSpoil(value)
		}
		return "value", "", ""
	}
	take := run.prepare(action, receiver, name, step[3].(bridgeWire))
	status = "value"
	results := take()
	text = bridgeShowAll(results)
	if last := len(results) - 1; last >= 0 && results[last].Type() == bridgeError && !results[last].IsNil() {
		return "error", text, ""
	} else if last >= 0 && results[0].IsValid() {
		results[0] = bridgeAddressed(results[0])
		kind = bridgeKind(results[0])
	}
	run.results[len(run.results)-1] = results
	return status, text, kind
}

// bridgeValues is for the values of a case.
func bridgeValues(values ...interface{}) (results []bridgeValue) {
	for index := range values {
		results = append(results, bridgereflect.ValueOf(&values[index]).Elem())
	}
	return results
}

func TestMain(*bridgetesting.M) {
	bridgeos.Args = bridgeos.Args[:1]
	requests := bridgejson.NewDecoder(bridgebufio.NewReader(bridgeos.NewFile(3, "requests")))
	replies := bridgejson.NewEncoder(bridgeos.NewFile(4, "replies"))
	for {
		var program []bridgeWire
		if requests.Decode(&program) != nil {
			return
		}
		run, outcomes, afterwards := bridgeRun{}, bridgeWire{}, []string{}
		for _, step := range program {
			status, text, kind := run.step(step)
			outcomes = append(outcomes, bridgeWire{status, text, kind, bridgeTakeHits()})
		}
		for place := range program {
			afterwards = append(afterwards, bridgeShowAll(append(run.results[place], run.arguments[place]...)))
		}
		bridgeTakeHits()
		if replies.Encode(bridgeWire{outcomes, afterwards, bridgeNewTypes}) != nil {
			return
		}
		bridgeNewTypes = bridgeWire{}
	}
}
