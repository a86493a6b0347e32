// Package bridgetrace records episodes while the tests run: the calls of changed functions, with all that they do.
package bridgetrace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"
)

const (
	folder          = "{folder}"
	episodes        = 5000
	episodesOfATest = 200
	calls           = 300
)

type object = map[string]interface{}

type call struct {
	Callee    string        `json:"callee"`
	Kind      string        `json:"kind"`
	Arguments []interface{} `json:"arguments"`
	Answer    interface{}   `json:"answer"`
}

type episode struct {
	function int
	test     string
	inputs   object
	// The inputs through which it can change something.
	shared   map[string]interface{}
	calls    []*call
	marks    map[int]bool
	hasEnded bool
}

// Frame is one running function. It is nil where nothing is recorded.
type Frame struct {
	episode *episode
	// The goroutine, if the episode began here.
	root string
}

var (
	lock    sync.Mutex
	current = map[string]*episode{}
	// By goroutine, the call that is being made.
	open     = map[string]*call{}
	counts   = map[string]int{}
	total    int
	testName = regexp.MustCompile(`\.((?:Test|Example|Fuzz)\w*)`)
	// The packages whose functions and methods only compute.
	pure = regexp.MustCompile(`^(error|strings|bytes|strconv|sort|errors|math|unicode|regexp|path|time|reflect|context|container|` +
		`text|hash|crypto|encoding|net/url|net\.IP|sync/atomic|fmt\.Stringer)\b`)
)

func goroutine() string {
	start := make([]byte, 32)
	return string(bytes.Fields(start[:runtime.Stack(start, false)])[1])
}

func currentTest() string {
	stack := make([]byte, 32<<10)
	if found := testName.FindAllSubmatch(stack[:runtime.Stack(stack, false)], -1); found != nil {
		return string(found[len(found)-1][1])
	}
	return ""
}

// Enter begins an episode, or joins the one that is running. The inputs are names and values in turn.
func Enter(function int, name string, isCompared bool, inputs ...interface{}) *Frame {
	own := goroutine()
	lock.Lock()
	running, isFull := current[own], total >= episodes
	if pending := open[own]; running != nil && pending != nil {
		delete(open, own)
		if strings.HasSuffix("."+pending.Callee, "."+name) {
			pending.Kind = "inside"
		}
	}
	lock.Unlock()
	if running != nil {
		return &Frame{episode: running}
	}
	if !isCompared || isFull {
		return nil
	}
	made := &episode{function: function, test: currentTest(), inputs: object{}, shared: object{}, marks: map[int]bool{}}
	lock.Lock()
	key := fmt.Sprint(function, made.test)
	counts[key]++
	isWanted := counts[key] <= episodesOfATest
	if isWanted {
		total++
		current[own] = made
	}
	lock.Unlock()
	if !isWanted {
		return nil
	}
	for at := 0; at < len(inputs); at += 2 {
		made.inputs[inputs[at].(string)] = show(inputs[at+1])
		made.shared[inputs[at].(string)] = inputs[at+1]
	}
	return &Frame{episode: made, root: own}
}

// Leave is deferred, with pointers to the results.
func (f *Frame) Leave(results ...interface{}) {
	if f == nil || f.root == "" {
		return
	}
	failure := recover()
	shown := []interface{}{}
	for _, result := range results {
		shown = append(shown, show(reflect.ValueOf(result).Elem().Interface()))
	}
	outcome := object{"returns": shown}
	if len(shown) == 1 {
		outcome = object{"returns": shown[0]}
	}
	if _, isCrash := failure.(runtime.Error); isCrash {
		outcome = object{"crashes": "a runtime error"}
	} else if failure != nil {
		outcome = object{"throws": show(failure)}
	}
	f.episode.finish(f.root, outcome)
	if failure != nil {
		panic(failure)
	}
}

func (e *episode) finish(root string, outcome object) {
	afterwards := object{}
	for name, value := range e.shared {
		if kind := reflect.ValueOf(value).Kind(); kind == reflect.Ptr || kind == reflect.Map || kind == reflect.Slice {
			afterwards[name] = show(value)
		}
	}
	lock.Lock()
	defer lock.Unlock()
	e.hasEnded = true
	delete(current, root)
	marks, outgoing := []int{}, []*call{}
	for mark := range e.marks {
		marks = append(marks, mark)
	}
	for _, made := range e.calls {
		if made.Kind != "inside" {
			outgoing = append(outgoing, made)
		}
	}
	line, _ := json.Marshal(object{
		"function": e.function, "test": e.test, "inputs": e.inputs, "calls": outgoing, "outcome": outcome,
		"afterwards": afterwards, "marks": marks, "isCut": len(e.calls) >= calls,
	})
	path := fmt.Sprint(folder, "/episodes/", os.Getpid())
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0600); err == nil {
		_, _ = file.Write(append(line, '\n'))
		_ = file.Close()
	}
}

// Hit notes that a place has run.
func (f *Frame) Hit(mark int) bool {
	if f != nil {
		lock.Lock()
		f.episode.marks[mark] = true
		lock.Unlock()
	}
	return true
}

// Test notes which way a condition has gone.
func (f *Frame) Test(mark int, value bool) bool {
	if value {
		mark++
	}
	f.Hit(mark)
	return value
}

// Call gives a function that does what `function` does, and notes its arguments and its results.
func Call[F any](f *Frame, name, kind string, function F) F {
	original := reflect.ValueOf(function)
	if f == nil || original.Kind() != reflect.Func || original.IsNil() {
		return function
	}
	if full := runtime.FuncForPC(original.Pointer()).Name(); pure.MatchString(full) && name != "time.Sleep" {
		return function
	}
	if results := original.Type(); results.NumOut() == 0 || (results.NumOut() == 1 && results.Out(0).Name() == "error") {
		kind = "command"
	}
	noting := func(arguments []reflect.Value) []reflect.Value {
		made := f.note(name, kind, arguments)
		perform := original.Call
		if original.Type().IsVariadic() {
			perform = original.CallSlice
		}
		results := perform(arguments)
		answer := showAll(results)
		lock.Lock()
		made.Answer = answer
		delete(open, goroutine())
		lock.Unlock()
		return results
	}
	return reflect.MakeFunc(original.Type(), noting).Interface().(F)
}

func (f *Frame) note(name, kind string, arguments []reflect.Value) *call {
	made := &call{Callee: name, Kind: kind, Arguments: showAll(arguments)}
	// Printing into a buffer only computes.
	if strings.HasPrefix(name, "fmt.F") && pure.MatchString(strings.TrimPrefix(fmt.Sprintf("%T", arguments[0].Interface()), "*")) {
		return made
	}
	own := goroutine()
	lock.Lock()
	defer lock.Unlock()
	if !f.episode.hasEnded && len(f.episode.calls) < calls {
		f.episode.calls = append(f.episode.calls, made)
		open[own] = made
	}
	return made
}
