//! Tests against the real `dotnet test`, with a test framework of our own.

use super::fixture::*;

const PROJECT: &str = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net10.0</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
    <IsTestProject>true</IsTestProject>
    <AssemblyName>Shop.TestAdapter</AssemblyName>
    <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
  </PropertyGroup>
  <ItemGroup>
    <Reference Include="$(MSBuildExtensionsPath)testhost.dll" />
    <Reference Include="$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
  </ItemGroup>
</Project>"#;

const CART_TESTS: &str = r#"namespace Shop;
    public class CartTests {
      [Fact] public static void Adds() {}
      [Fact] public static void Taxes() { throw new Exception("1 <> 2"); }
      [Fact(Skip = true)] public static void Later() {}
      public class Empty { [Fact] public static void IsFree() {} }
    }"#;

#[tokio::test]
#[ignore = "second tier: needs the .NET SDK"]
async fn dotnet_reports_each_test_a_crash_and_a_build_error() {
    let exits = "public class ExitTests { [Fact] public static void T() { Environment.Exit(0); } }";
    let mut project = TestProject::real(&[
        ("Shop.slnx", r#"<Solution><Project Path="t/Unit.csproj" /></Solution>"#),
        ("t/Unit.csproj", PROJECT),
        ("t/Adapter.cs", include_str!("samples/Adapter.cs")),
        ("t/UnitTest1.cs", CART_TESTS),
        ("t/ExitTests.cs", exits),
    ]);
    project.put_on_path(&tool("runners/dotnet/lib/dotnet"));
    let run = project.run_files(&["t/UnitTest1.cs"]).await;
    let expected = [
        "pass t/UnitTest1.cs::CartTests > Adds",
        "fail t/UnitTest1.cs::CartTests > Taxes",
        "skip t/UnitTest1.cs::CartTests > Later",
        "pass t/UnitTest1.cs::CartTests > Empty > IsFree",
    ];
    assert_results(&run, &expected);
    assert_eq!(failure(&run, "CartTests > Taxes").message, "1 <> 2");
    assert!(faults(&project.run().await).starts_with("The active test run was aborted"));

    project.write(&[("t/ExitTests.cs", "class ExitTests { Missing missing; }")]);
    let run = project.run().await;
    assert_results(&run, &["Build"]);
    assert!(faults(&run).contains("error CS0246"), "{}", faults(&run));
}
