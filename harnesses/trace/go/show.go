package bridgetrace

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"
)

const (
	// The path of the project's module. Other modules' private fields are not looked at.
	module      = "{module}"
	shownValues = 400
	shownText   = 2000
)

var unknown = object{"$unknown": true}

type shower struct{ budget int }

func show(value interface{}) interface{} {
	return (&shower{shownValues}).show(reflect.ValueOf(value), 0)
}

func showAll(values []reflect.Value) []interface{} {
	all, shown := &shower{shownValues}, []interface{}{}
	for _, value := range values {
		shown = append(shown, all.show(value, 0))
	}
	return shown
}

func clipped(text string) string {
	if len(text) > shownText {
		return fmt.Sprint(text[:shownText], " ", len(text))
	}
	return text
}

// asText gives errors and times by what they say.
func asText(value reflect.Value) (shown interface{}) {
	defer func() { _ = recover() }()
	switch known := value.Interface().(type) {
	case error:
		return object{"$type": "error", "message": clipped(known.Error())}
	case time.Time:
		return object{"$code": known.Format(time.RFC3339Nano)}
	}
	return nil
}

func (s *shower) show(value reflect.Value, depth int) interface{} {
	if s.budget--; s.budget < 0 || depth > 8 {
		return unknown
	}
	if !value.IsValid() {
		return nil
	}
	if value.CanInterface() {
		if text := asText(value); text != nil {
			return text
		}
	}
	switch value.Kind() {
	case reflect.Bool:
		return value.Bool()
	case reflect.String:
		return clipped(value.String())
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return value.Int()
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return value.Uint()
	case reflect.Float32, reflect.Float64:
		if math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0) {
			return object{"$code": fmt.Sprint(value.Float())}
		}
		return value.Float()
	case reflect.Ptr, reflect.Interface:
		return s.show(value.Elem(), depth)
	case reflect.Slice, reflect.Array:
		if value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8 {
			return clipped(string(value.Bytes()))
		}
		items := []interface{}{}
		for at := 0; at < value.Len() && at < shownValues; at++ {
			items = append(items, s.show(value.Index(at), depth+1))
		}
		return items
	case reflect.Map:
		return s.showMap(value, depth)
	case reflect.Struct:
		return s.showStruct(value, depth)
	}
	return object{"$code": value.Type().String()}
}

// A map has no order, so each entry gets an equal share of the budget.
func (s *shower) showMap(value reflect.Value, depth int) interface{} {
	entries := object{}
	if value.Len() > s.budget {
		return unknown
	}
	share := s.budget / (2*value.Len() + 1)
	for entry := value.MapRange(); entry.Next(); s.budget -= share {
		entries[fmt.Sprint((&shower{8}).show(entry.Key(), 0))] = (&shower{share}).show(entry.Value(), depth+1)
	}
	return entries
}

func (s *shower) showStruct(value reflect.Value, depth int) interface{} {
	kind := value.Type()
	fields := object{"$type": kind.Name()}
	// Another goroutine may be writing to a map behind a lock, and reading that would end the process.
	isGuarded := false
	for at := 0; at < kind.NumField(); at++ {
		isGuarded = isGuarded || strings.Contains(kind.Field(at).Type.String(), "Mutex")
	}
	for at := 0; at < kind.NumField(); at++ {
		field := kind.Field(at)
		if isGuarded && field.Type.Kind() == reflect.Map {
			continue
		}
		if field.PkgPath == "" {
			fields[field.Name] = s.show(value.Field(at), depth+2)
		} else if strings.HasPrefix(field.PkgPath, module) {
			fields["_"+field.Name] = s.show(value.Field(at), depth+2)
		}
	}
	return fields
}
