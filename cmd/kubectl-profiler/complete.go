package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/operator-profiler/operator-profiler/internal/cli"
	"github.com/operator-profiler/operator-profiler/internal/kube"
)

const completionTimeout = 5 * time.Second

func (p *plugin) completeKubectlFlags(root *cobra.Command) {
	cobra.CheckErr(root.RegisterFlagCompletionFunc("namespace", func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return withPrefix(p.names(cmd, "Namespace", ""), prefix), cobra.ShellCompDirectiveNoFileComp
	}))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		config, _ := p.flags.ToRawKubeConfigLoader().RawConfig() // a broken one has no contexts
		return withPrefix(slices.Sorted(maps.Keys(config.Contexts)), prefix), cobra.ShellCompDirectiveNoFileComp
	}))
}

// completeTarget offers the kinds, then the names of one, and then files if the command takes more arguments.
func (p *plugin) completeTarget(more int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		word, _, qualified := strings.Cut(prefix, "/")
		switch {
		case len(args) > more || qualified && len(args) == 0 && kube.KindOf(word) == "":
			return nil, cobra.ShellCompDirectiveNoFileComp
		case len(args) > 0:
			return nil, cobra.ShellCompDirectiveDefault
		case !qualified:
			return withPrefix([]string{"deploy/", "ds/", "pod/", "sts/"}, prefix), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return withPrefix(p.names(cmd, kube.KindOf(word), word+"/"), prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

// names lists the objects of a kind, each after the lead. A failure lists none, since a shell cannot show it.
func (p *plugin) names(cmd *cobra.Command, kind, lead string) (names []string) {
	cluster, err := p.connect(cmd)
	if err != nil {
		return nil
	}
	all := kube.Ref{Kind: kind, Namespace: cluster.Namespace}
	if kind == "Namespace" {
		all.Namespace = ""
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	_ = kube.Each(ctx, cluster, all, "", func(o *metav1.PartialObjectMetadata) { names = append(names, cli.Printable(lead+o.Name)) })
	return names
}

func withPrefix(words []string, prefix string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) })
}
