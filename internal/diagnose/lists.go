package diagnose

import (
	"cmp"
	"slices"
)

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

// indexBy returns the first item with each key.
func indexBy[T any, K comparable](items []T, key func(T) K) map[K]T {
	index := make(map[K]T, len(items))
	for _, item := range slices.Backward(items) {
		index[key(item)] = item
	}
	return index
}

func first[T any](items []T, match func(T) bool) (item T, ok bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return item, false
}

func each[T, V any](items []T, value func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

func sum[T any, N int | int64 | float64](items []T, value func(T) N) (total N) {
	for _, item := range items {
		total += value(item)
	}
	return total
}

// largest returns the first item with the greatest size.
func largest[T any, N cmp.Ordered](items []T, size func(T) N) (item T, ok bool) {
	if len(items) == 0 {
		return item, false
	}
	return slices.MaxFunc(items, func(a, b T) int { return cmp.Compare(size(a), size(b)) }), true
}

// descending returns a copy of the items, largest first.
func descending[T any, N cmp.Ordered](items []T, size func(T) N) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(size(b), size(a)) })
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

// groupBy gathers the items that share a key, in the order in which keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		i, seen := index[key(item)]
		if !seen {
			i, index[key(item)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// distinct returns the words without repeats or empty ones, in their order.
func distinct(words []string) []string {
	groups := groupBy(filter(words, func(s string) bool { return s != "" }), func(s string) string { return s })
	return each(groups, func(same []string) string { return same[0] })
}

// median returns the lower middle value, or zero.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}

// ratio divides, and gives zero where there is nothing to divide by.
func ratio[A, B int | int64 | float64](a A, b B) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}
