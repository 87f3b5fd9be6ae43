// A test framework in one file, so that `dotnet test` can be run with no NuGet package.
using System.Reflection;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

class FactAttribute : Attribute { public bool Skip; }

[FileExtension(".dll"), DefaultExecutorUri(Id), ExtensionUri(Id)]
public class Adapter : ITestDiscoverer, ITestExecutor
{
    const string Id = "executor://facts";
    public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) { }
    public void RunTests(IEnumerable<TestCase> t, IRunContext c, IFrameworkHandle h) { }
    public void Cancel() { }
    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle)
    {
        var filter = context.GetTestCaseFilter(["FullyQualifiedName"], _ => TestCaseProperties.FullyQualifiedName);
        foreach (var method in GetType().Assembly.GetTypes().SelectMany(type => type.GetMethods()))
        {
            if (method.GetCustomAttribute<FactAttribute>() is not { } fact) continue;
            var test = new TestCase($"{method.DeclaringType}.{method.Name}", new Uri(Id), sources.First());
            if (filter?.MatchTestCase(test, _ => test.FullyQualifiedName) == false) continue;
            var result = new TestResult(test) { Outcome = fact.Skip ? TestOutcome.Skipped : TestOutcome.Passed };
            try { if (!fact.Skip) method.Invoke(null, null); }
            catch (TargetInvocationException thrown)
            {
                result.Outcome = TestOutcome.Failed;
                (result.ErrorMessage, result.ErrorStackTrace) = (thrown.InnerException.Message, thrown.InnerException.StackTrace);
            }
            handle.RecordResult(result);
        }
    }
}
